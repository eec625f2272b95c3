"""The parametric response map, on simulated expirations, and the parts of the registration behind it."""

from dataclasses import asdict, replace
from types import SimpleNamespace

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from lungcad import InputError, Scan, read_scan, records
from lungcad.export import export_parenchyma, read_results
from lungcad.export.parenchyma_text import parenchyma_text
from lungcad.followup.field import Field, cells
from lungcad.followup.registration import register
from lungcad.learning.parenchyma.shipped import rescans
from lungcad.lungs import lung_labels
from lungcad.lungs.anatomy import SEEN, Anatomy
from lungcad.lungs.lobes import LLL, LUL, RLL, RUL
from lungcad.numeric.bending import ThinPlate
from lungcad.parenchyma.analysis import measure_densitometry, with_expiration, without_expiration
from lungcad.parenchyma.density import NormalisedScan
from lungcad.parenchyma.fissure_gap import fissure_gap_mm
from lungcad.parenchyma.maps import DENSE, EMPHYSEMA, NO_CLASS, NORMAL, RESPONSE_LEGEND, SMALL_AIRWAYS
from lungcad.parenchyma.response_classes import classify, evened
from lungcad.parenchyma.result import ParenchymaResult
from lungcad.parenchyma.slices import Slicing
from lungcad.phantom import chest_phantom, phantom_expiration
from lungcad.phantom.expiration import Exhalation, denser
from lungcad.scan import Grid
from Testing.data import DATA, real_ct
from Testing.library.test_export_files import Page, rows
from Testing.response_study import by_side, lung_voxels, shares, true_classes

CUBE = Grid((40, 40, 40), np.zeros(3), np.eye(3)[::-1])
BRONCHUS = np.s_[35:40, 70:72, 50:52]
VOLUMES = {"expiratory_volume_ml", "volume_change_ml", "volume_change_percent"}
FIGURES = {"name", "laa856_percent", "expiratory_mean_hu", "mean_density_ratio"} | VOLUMES


@pytest.fixture(scope="module")
def pair():
    """The phantom with four made-up lobes, its expiration, and the result of both."""
    phantom = chest_phantom(pixel_mm=1.5, slice_mm=3.0)
    scan, lungs, grid = phantom.scan, phantom.lungs, phantom.scan.grid
    upper = np.arange(grid.shape[0])[:, None, None] > grid.shape[0] // 2
    lobes = np.where(upper, np.array([0, RUL, LUL])[lungs], np.array([0, RLL, LLL])[lungs]).astype(np.uint8)
    nothing = np.zeros(grid.shape, bool)
    bronchus = nothing.copy()
    bronchus[BRONCHUS] = True
    anatomy = Anatomy(grid, *Anatomy.packed(lungs, lobes, bronchus, nothing), fissures=())
    breath = Exhalation.of(grid, lungs, depth=1.1, balls=3)
    expiration, mask = breath.apply(scan, lungs, noise_hu=15)
    before = measure_densitometry(scan, anatomy=anatomy)
    result = with_expiration(before, expiration, scan=scan)
    return SimpleNamespace(
        scan=scan,
        lungs=lungs,
        lobes=lobes,
        breath=breath,
        expiration=expiration,
        mask=mask,
        before=before,
        result=result,
    )


def test_planted_trapping_is_told_from_normal_lung_and_emphysema(pair):
    assert pair.result.response_refusal is None
    voxels = lung_voxels(pair.lungs, 20_000)
    # Resampling smooths the phantom's grain, so only the voxels that are clear of every threshold have a known class.
    lower, higher = (true_classes(pair.scan, pair.lungs, pair.breath, voxels, hu) for hu in (-25, 25))
    found = pair.result.response_array[tuple(voxels.T)]
    for label in (NORMAL, SMALL_AIRWAYS, EMPHYSEMA):
        clear = (lower == label) & (higher == label)
        assert clear.sum() > 30
        assert np.mean(found[clear] == label) > 0.75
    assert shares(found) == pytest.approx(shares(true_classes(pair.scan, pair.lungs, pair.breath, voxels)), abs=3)
    change = 100 * (1 - by_side(pair.breath.volume_ratio, pair.scan, pair.lungs, voxels).mean())
    assert pair.result.numbers.response[0].volume_change_percent == pytest.approx(change, abs=2)
    assert not pair.result.response_array[pair.lungs == 0].any()


def test_a_bronchus_has_no_class_and_only_disease_is_tinted(pair):
    assert pair.lungs[BRONCHUS].all() and not pair.result.response_array[BRONCHUS].any()
    assert [entry.name for entry in RESPONSE_LEGEND if not entry.tinted] == ["normal", "dense"]


def test_the_map_is_exported_saved_and_removed_whole(pair, tmp_path):
    result = pair.result
    page, lobe = Page(export_parenchyma(tmp_path, pair.scan, result).report), result.numbers.response[-1]
    share = lobe.class_percent["fSAD"]
    assert f"{share:.1f}%" in page.text.partition("Response map by region")[2]
    assert f"fSAD {share:.1f}%" in parenchyma_text(result).partition(f"Response map, {lobe.name}")[2]
    assert float(rows(tmp_path / "parenchyma.csv")[-1]["response_fSAD_percent"]) == pytest.approx(share)
    stored = read_results(tmp_path / "parenchyma.json")
    labels = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "response.seg.nrrd"))[pair.lobes == LLL]
    assert 100 * np.mean(labels[labels > 0] == stored["response_classes"]["fSAD"]) == pytest.approx(share)
    reopened = records.loads(ParenchymaResult, records.dumps(result))
    assert reopened.numbers == result.numbers
    assert np.array_equal(reopened.response_array, result.response_array)
    bare = without_expiration(result)
    assert (bare.numbers, bare.notices, bare.response_array) == (pair.before.numbers, pair.before.notices, None)


def test_lungs_that_empty_little_keep_their_laa856_as_in_severe_obstruction(pair):
    denser = np.where(pair.lungs > 0, (pair.scan.array + 1000) * 1.1 - 1000, pair.scan.array).astype(np.int16)
    result = with_expiration(pair.result, Scan.from_array(denser, pair.scan.grid))
    assert result.numbers.air_trapping[0].laa856_percent == pytest.approx(
        100 * np.mean(denser[pair.lungs > 0] < -856), abs=2
    )
    assert any("empty little" in notice for notice in result.notices)


def figures(result):
    """The names of the figures of air trapping that are given."""
    return {key for row in result.numbers.air_trapping for key, value in asdict(row).items() if value is not None}


@pytest.mark.parametrize(
    ("reason", "kept"),
    [
        ("shrink by only", FIGURES - {"laa856_percent"}),
        ("do not align", set()),
        ("shows only", set()),
        ("has gaps", FIGURES - VOLUMES),
        ("cut off", {"name", "laa856_percent"} | VOLUMES),
    ],
)
def test_a_pair_that_cannot_be_trusted_gets_no_map_and_only_the_air_trapping_that_is_right(pair, reason, kept):
    hu, grid = pair.expiration.array, pair.expiration.grid
    thin = replace(pair.scan.info, slice_thickness_mm=1.0)
    other, mask = {
        "shrink by only": (pair.scan, pair.lungs),
        "do not align": (Scan.from_array(hu[:, :, ::-1], grid), pair.mask[:, :, ::-1]),
        "shows only": (pair.expiration.crop(np.s_[:-25, :, :]), pair.mask[:-25]),
        "has gaps": (Scan.from_array(hu[::5], grid.crop(np.s_[::5, :, :]), thin), pair.mask[::5]),
        "cut off": (rescans.clipped(pair.expiration, -900), pair.mask),
    }[reason]
    result = with_expiration(pair.result, other, scan=pair.scan, lungs=other.grid.image(mask))
    assert reason in result.response_refusal
    assert result.response_refusal in result.notices
    assert (result.response_array, result.numbers.response) == (None, ())
    assert figures(result) == kept
    assert ("LAA-856 " in parenchyma_text(replace(result, notices=()))) == ("laa856_percent" in kept)
    assert without_expiration(result).notices == pair.before.notices


def test_an_expiration_may_be_grainier_than_a_scan_for_labels_but_not_without_limit(pair):
    lungs = pair.expiration.grid.image(pair.mask)
    grainy, ruined = (rescans.noisier(pair.expiration, sd_hu) for sd_hu in (45, 150))
    assert NormalisedScan(Slicing(grainy), pair.mask).quality.too_noisy
    found = with_expiration(pair.before, grainy, scan=pair.scan, lungs=lungs).numbers.response[0]
    assert found.class_percent == pytest.approx(pair.result.numbers.response[0].class_percent, abs=3)
    assert figures(with_expiration(pair.before, ruined, lungs=lungs)) == {"name"} | VOLUMES


def test_air_trapping_compares_no_part_of_the_lungs_with_the_whole(pair):
    def given(result, box):
        part = pair.expiration.crop(box)
        return figures(with_expiration(result, part, lungs=part.grid.image(pair.mask[box])))

    whole, top = np.s_[:, :, :], np.s_[45:, :, :]
    apex = measure_densitometry(pair.scan.crop(top), anatomy=False)
    shrunk = 100 * (1 - np.count_nonzero(pair.mask) / np.count_nonzero(pair.lungs))
    assert pair.result.numbers.air_trapping[0].volume_change_percent == pytest.approx(shrunk, abs=3)
    assert figures(pair.result) == given(pair.before, whole) == FIGURES
    assert given(pair.before, top) == set()
    assert given(apex, top) == FIGURES - VOLUMES
    assert given(apex, whole) == {"name", "laa856_percent", "expiratory_mean_hu", "expiratory_volume_ml"}


def test_a_raised_diaphragm_within_the_expiratory_mask_adds_no_volume(pair):
    below = np.roll(pair.mask, -6, axis=0) * (pair.expiration.array > -100)
    exact, wide = (
        with_expiration(pair.before, pair.expiration, lungs=pair.expiration.grid.image(mask)).numbers.air_trapping[0]
        for mask in (pair.mask, np.maximum(pair.mask, below))
    )
    assert np.count_nonzero((below > 0) & (pair.mask == 0)) > 0.15 * np.count_nonzero(pair.mask)
    assert wide.volume_change_percent == pytest.approx(exact.volume_change_percent, abs=3)


def test_fissures_that_stay_apart_refuse_a_pair_whose_vessels_agree(pair, monkeypatch):
    monkeypatch.setattr("lungcad.parenchyma.response.fissure_gap_mm", lambda *_: 4.2)
    lungs = pair.expiration.grid.image(pair.mask)
    assert "4.2 mm apart" in with_expiration(pair.before, pair.expiration, scan=pair.scan, lungs=lungs).response_refusal


def test_air_that_only_one_scan_shows_shifts_neither(pair):
    hu = np.where(pair.mask == 0, pair.expiration.array.clip(-940), pair.expiration.array)
    around = pair.expiration.grid.image(pair.mask)
    padded = Scan.from_array(np.where(pair.lungs == 0, pair.scan.array.clip(-100), pair.scan.array), pair.scan.grid)
    result = with_expiration(pair.before, Scan.from_array(hu, pair.expiration.grid), scan=padded, lungs=around)
    trapped = [found.numbers.response[0].class_percent["fSAD"] for found in (result, pair.result)]
    assert trapped[0] == pytest.approx(trapped[1], abs=1.5)


def test_another_scan_than_the_analysed_one_is_refused(pair):
    with pytest.raises(InputError, match="not the scan"):
        with_expiration(pair.before, pair.scan.crop(np.s_[40:41, :, :]), scan=pair.scan.crop(np.s_[1:, :, :]))


@real_ct
def test_a_real_lung_that_slides_and_loses_nearly_half_its_volume_is_followed_without_masks():
    scan = read_scan(DATA / "scans" / "LIDC-IDRI-0003").crop(np.s_[:, 80:460:2, 30:480:2])
    lungs = lung_labels(scan)
    breath, voxels = Exhalation.of(scan.grid, lungs, depth=1.2), lung_voxels(lungs, 2000)
    registration = register(scan, breath.apply(scan, lungs)[0], fine=True)
    errors_mm = registration.field.move(scan.grid.to_lps(voxels)) - by_side(breath.move, scan, lungs, voxels)
    assert np.linalg.norm(errors_mm, axis=1).mean() < 1.5


@pytest.mark.parametrize(("slice_mm", "window"), [(1.0, 3), (3.0, (1, 3, 3))])
@pytest.mark.parametrize("ratio", [1.2, 2.4])
def test_votes_give_the_classes_of_scipys_median_filter(slice_mm, window, ratio):
    inhaled = np.random.default_rng(0).normal(-880, 200, CUBE.shape).round()
    exhaled = (inhaled + 1000) * ratio - 1000
    first, second = (ndimage.median_filter(hu, window, mode="nearest") for hu in (inhaled, exhaled))
    expected = np.select([first > -810, first < -950, second < -856], [DENSE, EMPHYSEMA, SMALL_AIRWAYS], NORMAL)
    found = classify(Scan.from_array(inhaled, replace(CUBE, steps=CUBE.steps * [[slice_mm], [1], [1]])), exhaled)
    assert np.mean(found == expected) > 0.97  # the rest lie on a threshold
    assert len(np.unique(expected)) >= 3


def test_lung_below_950_that_empties_is_unclassified_and_other_voxels_have_no_class():
    exhaled = np.where(np.arange(40) < 20, np.full(CUBE.shape, -800.0), np.nan)
    found = classify(Scan.from_array(np.full(CUBE.shape, -960, np.int16), CUBE), exhaled)
    assert (found[..., :20] == NO_CLASS).all() and not found[..., 20:].any()


@pytest.mark.parametrize(("blur", "noise_hu"), [(0, 0), (1.5, 0), (0, 80)])
def test_the_blur_and_the_noise_of_the_expiration_leave_the_share_of_trapped_air(blur, noise_hu):
    rng = np.random.default_rng(0)
    grain = ndimage.gaussian_filter(rng.normal(size=CUBE.shape), 1)
    inhaled = -900 + 30 * grain / grain.std()
    exhaled = (inhaled + 1000) * 1.7 - 1000
    first, second = (ndimage.median_filter(hu, 3) for hu in (inhaled, exhaled))
    scanned = ndimage.gaussian_filter(exhaled, blur) + rng.normal(0, noise_hu, CUBE.shape)
    found = classify(Scan.from_array(inhaled, CUBE), scanned)
    assert np.mean(found == SMALL_AIRWAYS) == pytest.approx(np.mean((first >= -950) & (second < -856)), abs=0.03)


def test_a_trapped_lobe_reads_as_trapped_up_to_its_fissure():
    lobes = np.where(np.arange(40) < 20, RUL, np.full(CUBE.shape, RLL)).astype(np.uint8)
    exhaled = ndimage.gaussian_filter(np.where(lobes == RUL, -870.0, -740.0), 1)
    inhaled = Scan.from_array(np.full(CUBE.shape, -875, np.int16), CUBE)
    blind, knowing = (np.sum(classify(inhaled, exhaled, given)[9, 9] == SMALL_AIRWAYS) for given in (None, lobes))
    assert blind < knowing and knowing >= 19


def test_a_simulated_breath_moves_the_pleura_no_further_than_the_lung_and_keeps_the_padding(pair):
    hu = pair.scan.array.copy()
    hu[:, :5] = -2000
    breath = replace(pair.breath, trapped=())
    exhaled, mask = breath.apply(Scan.from_array(hu, pair.scan.grid), pair.lungs, noise_hu=0)
    edges = [
        np.mean(values[(lungs > 0) & ~ndimage.binary_erosion(lungs)] > -300)
        for values, lungs in ((hu, pair.lungs), (exhaled.array, mask))
    ]
    assert edges[1] < edges[0] + 0.2
    assert np.array_equal(exhaled.array < -1100, hu == -2000)


@real_ct
def test_a_bone_kernel_and_an_offset_of_air_move_the_shares_far_less_than_under_a_plain_median():
    scan = read_scan(DATA / "scans" / "R01-001_1mm_slab.nrrd")
    lungs = lung_labels(scan)
    exhaled = np.where(lungs, denser(scan.array, 0.65), np.nan)
    other = rescans.shifted(rescans.sharper(scan), 30)
    own, again = (classify(evened(NormalisedScan(Slicing(one), lungs)), exhaled) for one in (scan, other))
    plain = classify(rescans.sharper(scan), exhaled)
    gaps = [np.abs(shares(found[lungs > 0]) - shares(own[lungs > 0])).max() for found in (again, plain)]
    assert gaps[0] < 3 and gaps[1] > 15


@real_ct
def test_two_real_kernels_of_one_acquisition_give_like_shares():
    sharp, medium = (read_scan(DATA / "scans" / "two_kernels", kernel) for kernel in ("B70f", "B40f"))
    lungs = lung_labels(medium)
    exhaled = np.where(lungs, denser(medium.array, 0.7), np.nan)
    first, second = (classify(evened(NormalisedScan(Slicing(scan), lungs)), exhaled) for scan in (sharp, medium))
    assert shares(first[lungs > 0]) == pytest.approx(shares(second[lungs > 0]), abs=2.5)


def test_the_demos_expiration_gives_a_map_with_trapped_air():
    phantom = chest_phantom(pixel_mm=1.2, slice_mm=3.0)
    result = with_expiration(measure_densitometry(phantom.scan), phantom_expiration(phantom), scan=phantom.scan)
    both = result.numbers.response[0]
    assert 35 < both.volume_change_percent < 50 and 5 < both.class_percent["fSAD"] < both.class_percent["normal"]


def test_the_gap_between_two_faint_fissures_is_measured_and_none_is_invented():
    grid = replace(CUBE, shape=(40, 75, 75))
    heights, noise = np.arange(40.0)[:, None, None], np.random.default_rng(0).normal(-850, 40, (3, *grid.shape))
    current, prior, blank = (
        Scan.from_array(hu + 60 * np.exp(-((heights - at) ** 2)), grid)
        for hu, at in zip(noise, (15, 19, 99), strict=True)
    )
    anatomy = SimpleNamespace(grid=grid, boundaries=np.broadcast_to((heights == 16) * SEEN, grid.shape))
    still = Field(grid, np.zeros((3, 1, 1, 1)))
    gaps = [fissure_gap_mm(SimpleNamespace(current=current, prior=one, field=still), anatomy) for one in (prior, blank)]
    assert gaps == [pytest.approx(4, abs=0.3), None]


def test_a_field_warps_as_simpleitk_does_and_knows_its_volume_ratio():
    stretch, rng = np.array([[0.8, 0.1, 0], [0, 0.9, 0], [0.05, 0, 0.7]]), np.random.default_rng(0)
    nodes = cells(CUBE, 8)
    points = nodes.to_lps(np.moveaxis(np.indices(nodes.shape), 0, -1))
    field = Field(nodes, np.moveaxis(points @ stretch.T - points, -1, 0))
    image = sitk.DICOMOrient(CUBE.image(rng.random(CUBE.shape)), "IAR")
    inner = CUBE.crop(np.s_[4:-4, 4:-4, 4:-4])
    reference = inner.image(np.zeros(inner.shape))
    expected = sitk.Resample(image, reference, sitk.AffineTransform(stretch.ravel().tolist(), (0, 0, 0)))
    warped = field.warp(Scan(image), inner, np.ones(inner.shape, bool))
    np.testing.assert_allclose(warped, sitk.GetArrayFromImage(expected), atol=1e-4)
    np.testing.assert_allclose(field.volume_ratios(), np.linalg.det(stretch))


def test_a_thin_plate_keeps_an_even_stretch_and_halves_the_wave_of_its_length():
    shape, along = (3, 3, 200), np.arange(200.0)
    plate, stiffness = ThinPlate(shape, np.full(3, 2.0), 8), np.multiply.outer(np.eye(3), np.ones(shape))
    wanted = np.stack([np.broadcast_to(line, shape) for line in (along / 10, np.sin(2 * along / 8), 0 * along)])
    fitted = plate.step(np.zeros_like(wanted), stiffness, wanted)
    np.testing.assert_allclose(fitted[0], wanted[0], rtol=0.02, atol=0.01)
    assert fitted[1, ..., 50:150].max() == pytest.approx(0.5, abs=0.02)
