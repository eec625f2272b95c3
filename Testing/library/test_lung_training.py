"""Rebuilding the lung network at toy size, and the parts that it is made of."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lungcad.learning.lungs.accuracy import Patient, measure, parted
from lungcad.learning.lungs.aortas import Aorta, marked_aortas
from lungcad.learning.lungs.chests import LABELS_PATH, Chest, labels_of
from lungcad.learning.lungs.recipe import CONTOURED, FOLDS, WITH_TUMOUR, Schedule, save_network
from lungcad.lungs import NoLungError
from lungcad.lungs.network import KIND, MODEL_PATH, predict
from lungcad.models.format import read_model
from lungcad.numeric.shrinking import centres, shrunk
from lungcad.phantom import chest_phantom

PHANTOM_AORTA = Aorta(11, [[19, 29, 30], [19, 29, 0], [19, 29, -30]])


@pytest.fixture(scope="module")
def phantom():
    return chest_phantom(nodules=[], pixel_mm=2, slice_mm=4)


@given(st.tuples(*[st.integers(8, 30)] * 3), st.tuples(*[st.integers(5, 8)] * 3))
def test_shrinking_keeps_a_ramp_in_its_place(shape, smaller):
    for axis, ramp in enumerate(np.indices(shape)):
        found = np.moveaxis(shrunk(ramp, smaller), axis, -1)[0, 0]
        assert found[1:-1] == pytest.approx(centres(smaller[axis], shape[axis])[1:-1], abs=0.1)


def test_a_contour_of_two_lungs_that_touch_is_parted(phantom):
    both = phantom.lungs > 0
    both[30, 35:38, 50:100] = True
    assert np.mean((parted(both) == phantom.lungs)[both]) > 0.999


def test_a_refusal_counts_as_a_miss(phantom):
    def refuse(scan):
        raise NoLungError

    patient = Patient(phantom.scan, phantom.lungs, PHANTOM_AORTA, refuse)
    assert {value for values in measure([patient], [patient]).values() for value in values} == {0}


def test_the_aorta_inside_a_mask_of_everything_has_the_volume_of_its_tube(phantom):
    patient = Patient(phantom.scan, phantom.lungs, PHANTOM_AORTA, lambda scan: np.ones(scan.grid.shape, np.uint8))
    tube_ml = (np.pi * 9**2 * 60 + 4 / 3 * np.pi * 9**3) / 1000  # 2 mm of its radius do not count
    assert measure([], [patient])["ml of aorta inside"] == pytest.approx([tube_ml], rel=0.08)


def test_the_shipped_network_records_the_accuracy_that_is_required_of_it():
    accuracy = read_model(MODEL_PATH, KIND).header["accuracy"]
    assert np.mean(accuracy["Dice"]) >= 0.97
    assert min(accuracy["share of the tumour inside"]) >= 0.7


def test_numpy_predicts_as_pytorch_does():
    torch = pytest.importorskip("torch")
    from lungcad.learning.lungs.fitting import UNet, export_weights
    from lungcad.lungs.network import unfold

    torch.manual_seed(0)
    network, channels = UNet(), torch.randn(4, 16, 24, 32)
    for _ in range(20):  # settles the normalisation
        network(channels)
    weights = {name: array.astype(np.float32) for name, array in export_weights(network).items()}
    assert predict(weights, channels.numpy()) == pytest.approx(unfold(network(channels).detach().numpy()), abs=0.02)


def test_every_chest_has_its_aorta_marked_and_each_measured_one_is_in_one_fold():
    with np.load(LABELS_PATH) as labels:
        assert set(labels) == set(marked_aortas())
    assert sorted(name for fold in FOLDS for name in fold) == sorted(CONTOURED + WITH_TUMOUR)


@pytest.fixture(scope="module")
def chest(phantom):
    return Chest.of(phantom.scan, labels_of(phantom.scan, phantom.lungs), PHANTOM_AORTA)


def test_a_drawn_aorta_is_never_lung_even_inside_a_mass(chest):
    pytest.importorskip("torch")
    from lungcad.learning.lungs import cutting, disease, organs

    rng, taken_from_lung = np.random.default_rng(0), 0
    for _ in range(40):
        view = cutting.cut_view(chest, rng)
        before = view.lung.sum()
        organs.other_aorta(view, rng)
        taken_from_lung += before - view.lung.sum()
        disease.central_mass(view, rng)
        assert view.lung[view.aorta_mm < -3].max(initial=0) < 0.1
    assert taken_from_lung > 1000


def test_no_folds_network_trains_on_its_own_chests(monkeypatch):
    pytest.importorskip("torch")
    from lungcad.learning.lungs import training

    seen = []
    monkeypatch.setattr(training, "fit", lambda network, chests, *_: seen.append(set(chests)))
    training.train({name: name for name in "abc"}, ["b", "c"], Schedule())
    assert seen == [{"a"}, {"a", "c"}, {"a", "b"}, {"a", "b", "c"}]


def test_a_toy_rebuild_gives_a_file_like_the_shipped_one(chest, tmp_path):
    pytest.importorskip("torch")
    from lungcad.learning.lungs.training import train

    weights, _ = train({"a": chest, "b": chest}, [["b"]], Schedule(1, 1))
    save_network(tmp_path / "toy.npz", weights, Schedule(1, 1), {"Dice": [0.5]})
    toy, shipped = (read_model(path, KIND) for path in (tmp_path / "toy.npz", MODEL_PATH))
    assert toy.header.keys() == shipped.header.keys() and toy.header["recipe"] != shipped.header["recipe"]
    assert {name: a.shape for name, a in toy.arrays.items()} == {name: a.shape for name, a in shipped.arrays.items()}
