"""The training data, prepared from files in the public originals' formats."""

import sqlite3
from contextlib import closing
from itertools import pairwise

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from scipy import ndimage
from scipy.io import savemat
from skimage.measure import find_contours
from sklearn.metrics import adjusted_rand_score

from lungcad.learning.lidc.chests import chest_folds, read_chest
from lungcad.learning.lidc.data import read_lidc
from lungcad.learning.nodule.cases import read_cases
from lungcad.learning.originals.__main__ import main
from lungcad.learning.originals.annotations import RATINGS
from lungcad.learning.originals.atlas import prepare_atlas
from lungcad.learning.originals.grouping import group_outlines
from lungcad.learning.originals.patches import STORED_ORDER, prepare_patches
from lungcad.learning.parenchyma.shipped.patches import read_patches
from lungcad.scan import Grid, Scan
from lungcad.scan.labels import labels_on_grid
from lungcad.tables.table import read_table
from Testing.data import DATA, real_ct
from Testing.synthetic_dicom import ct_slices, save

PATIENT = "LIDC-IDRI-0003"


def drawn_lines(mask):
    """The pixels just outside each edge of a slice's mask, in order, and whether they enclose it or a hole."""
    for contour in find_contours(mask.astype(float), 1e-3, positive_orientation="high"):
        rows, columns = contour.round().astype(int).T
        yield np.dot(rows[:-1], columns[1:]) >= np.dot(rows[1:], columns[:-1]), np.column_stack([columns, rows])


def new_database(path):
    """The columns of pylidc's tables that are read."""
    database = sqlite3.connect(path)
    database.execute("CREATE TABLE scans (id INTEGER PRIMARY KEY, patient_id, series_instance_uid, slice_thickness)")
    database.execute(f"CREATE TABLE annotations (id INTEGER PRIMARY KEY, scan_id, {', '.join(RATINGS)})")
    database.execute("CREATE TABLE contours (annotation_id, inclusion, image_z_position, coords)")
    return closing(database)


def write_database(path, cases):
    """pylidc's tables, holding the readers' outlines of these crops."""
    header = pydicom.dcmread(next((DATA / "scans" / PATIENT).glob("*.dcm")))
    corner, pixel_mm = np.array(header.ImagePositionPatient[:2], float), float(header.PixelSpacing[0])
    with new_database(path) as database, database:
        database.execute("INSERT INTO scans VALUES (1, ?, ?, 2.5)", (PATIENT, str(header.SeriesInstanceUID)))
        for case in cases:
            image = sitk.ReadImage(case.mask)
            grid, bits = Grid.of(image), sitk.GetArrayFromImage(image)
            offset = np.round((grid.origin[:2] - corner) / pixel_mm).astype(int)
            for reader in range(case.readers):
                ratings = [int(case.cells[name].split(";")[reader]) for name in RATINGS]
                number = database.execute(f"INSERT INTO annotations VALUES (NULL, 1{', ?' * 8})", ratings).lastrowid
                for index, mask in enumerate(bits >> reader & 1):
                    for encloses, line in drawn_lines(mask):
                        text = "\n".join(f"{x},{y}" for x, y in line + offset)
                        row = number, int(encloses), grid.to_lps([index, 0, 0])[2], text
                        database.execute("INSERT INTO contours VALUES (?, ?, ?, ?)", row)


@real_ct
def test_a_whole_scan_and_its_outlines_give_the_crops_that_the_models_learnt_from(tmp_path):
    tables = {
        name: [case for case in read_cases(DATA / "nodules" / f"{name}.csv") if case.patient_id == PATIENT]
        for name in ("slabs", "volumes")
    }
    write_database(tmp_path / "pylidc.sqlite", tables["slabs"])
    main([str(tmp_path / "data"), "--lidc", str(DATA / "scans"), str(tmp_path / "pylidc.sqlite")])
    prepared = read_lidc(tmp_path / "data")
    for known, ours in zip(tables["slabs"] + tables["volumes"], prepared.slabs + prepared.volumes, strict=True):
        theirs = sitk.Resample(known.read_scan().image, ours.scan.image, interpolator=sitk.sitkNearestNeighbor)
        assert ours.scan.grid.shape == pytest.approx(known.read_scan().grid.shape, abs=4)
        assert np.array_equal(ours.bits, labels_on_grid(sitk.ReadImage(known.mask), ours.scan.grid))
        near = ndimage.binary_dilation(ours.bits, iterations=5)
        assert np.array_equal(ours.scan.array[near], sitk.GetArrayFromImage(theirs)[near])
        assert ours.case.diameter_mm == pytest.approx(known.diameter_mm, abs=1)
        assert ours.case.point == pytest.approx(known.point, abs=0.01)
        assert ours.case.malignant == known.malignant
        assert ours.case.cells["spiculation"] == known.cells["spiculation"]
    assert len(list((tmp_path / "data" / "scans" / PATIENT).iterdir())) == 140


def square(column, row, width):
    """Every pixel of a drawn line, as pylidc stores them."""
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * width + (column, row)
    sides = [np.linspace(start, end, width + 1).round().astype(int) for start, end in pairwise(corners)]
    return "\n".join(f"{x},{y}" for x, y in np.vstack(sides))


def add_scan(folder, database, patient, heights_mm, readings):
    """A scan whose slices each hold their instance number as HU. A reading is a list of (height, encloses, line)."""
    values = np.arange(1, len(heights_mm) + 1, dtype=np.int16)[:, None, None] + np.zeros((40, 48), np.int16)
    values[:, :2] = -1000
    slices = ct_slices(Scan.from_array(values, Grid(values.shape, np.zeros(3), np.eye(3)[::-1])))
    uid = str(slices[0].SeriesInstanceUID)
    for dataset, height_mm in zip(slices, heights_mm, strict=True):
        dataset.ImagePositionPatient = [0, 0, height_mm]
    save(slices, folder / patient / "study" / uid[-8:])
    scan = database.execute("INSERT INTO scans VALUES (NULL, ?, ?, 1.25)", (patient, uid)).lastrowid
    for contours in readings:
        number = database.execute(f"INSERT INTO annotations VALUES (NULL, ?{', 4' * 8})", (scan,)).lastrowid
        rows = [(number, encloses, height_mm, line) for height_mm, encloses, line in contours]
        database.executemany("INSERT INTO contours VALUES (?, ?, ?, ?)", rows)


def test_the_archives_oddities_are_read_as_pylidc_reads_them_and_its_chests_reach_the_rebuild(tmp_path, capsys):
    trained, held_out, disputed = "LIDC-IDRI-0001", "LIDC-IDRI-0314", "LIDC-IDRI-0002"
    ring = [(2, 0, square(24, 14, 2)), (2, 1, square(20, 10, 10))]
    with new_database(tmp_path / "pylidc.sqlite") as database, database:
        add_scan(tmp_path, database, trained, [0, 1, 2, 2, 3, 4], [ring, [(3, 1, square(20, 10, 10))]])
        add_scan(tmp_path, database, held_out, [0, 1, 2, 4, 5, 6], [[(z, 1, square(20, 10, 4)) for z in (2, 4)]])
        add_scan(tmp_path, database, held_out, range(20, 26), [[(22, 1, square(5, 5, 4))]])
        add_scan(tmp_path, database, disputed, range(6), [ring] * 5)
    data = tmp_path / "data"
    main([str(data), "--lidc", str(tmp_path), str(tmp_path / "pylidc.sqlite")])
    assert "5 outlines touch" in capsys.readouterr().out
    lidc = read_lidc(data)
    doubled, uneven = lidc.slabs
    assert doubled.readers == 2 and doubled.scan.array[:, -1, -1].tolist() == [3, 5]
    assert [np.count_nonzero(doubled.bits == bit) for bit in (1, 2)] == [81 - 9, 81]
    assert uneven.consensus.sum(axis=(1, 2)).tolist() == [9, 9, 9]
    assert [nodule.case.patient_id for nodule in lidc.volumes] == [held_out]
    assert chest_folds(lidc, data / "chests") == {trained: None}
    assert chest_folds(lidc, data / "test-chests") == {held_out: 1}
    marked = np.argwhere(read_chest(lidc, data / "test-chests", held_out).marked)
    assert marked.mean(axis=0).tolist() == [3, 12, 22]


def test_the_tolerance_shrinks_until_two_close_nodules_part():
    one, other = np.array([[10, 10, 5]]), np.array([[12, 10, 5]])
    assert group_outlines([one, other, one], 2.5) == [[0, 1, 2]]
    assert group_outlines([one, other, one, other, one], 2.5) == [[0, 2, 4], [1, 3]]


def test_the_thin_slab_is_cut_where_the_shipped_models_had_it(tmp_path):
    grid = Grid((40, 8, 8), np.array([0.0, 0, -130]), np.eye(3)[::-1])
    sitk.WriteImage(grid.image(np.full(grid.shape, -1000, np.int16)), tmp_path / "r01.nrrd")
    main([str(tmp_path / "data"), "--r01", str(tmp_path / "r01.nrrd")])
    slab = sitk.ReadImage(tmp_path / "data" / "scans" / "R01-001_1mm_slab.nrrd")
    assert (slab.GetOrigin()[2], slab.GetSize()[2]) == (-125, 24)


@real_ct
def test_the_patches_come_back_with_their_overlaps_grouped(tmp_path):
    known, cells = read_patches(DATA / "parenchyma"), np.empty((1, 6), object)
    for column, label in enumerate(STORED_ORDER):
        cells[0, column] = np.moveaxis(known.images[known.labels == label], 0, 2).astype(float)
    savemat(tmp_path / "patches.mat", {"EmphyPatch": cells})
    prepare_patches(tmp_path / "patches.mat", tmp_path)
    ours = read_patches(tmp_path)
    ours, known = (patches[np.lexsort([patches.frames, patches.labels])] for patches in (ours, known))
    assert np.array_equal(ours.images, known.images)
    assert adjusted_rand_score(ours.groups, known.groups) > 0.9


def test_atlas_points_are_named_and_taken_to_the_reference(tmp_path):
    sitk.WriteImage(sitk.GetImageFromArray(np.uint16([[[0, 3, 2]]])), tmp_path / "R_leftLungRightLung.nrrd")
    sitk.WriteTransform(sitk.TranslationTransform(3, (0, 100, 0)), tmp_path / "A_TO_R_transform.tfm")
    (tmp_path / "A_regionAndTypePoints.csv").write_text(
        "Region,Type,X Location,Y Location, Z Location\n"
        "RightMiddleLobe,HorizontalFissure,-80,10,-150\nLEFTSUPERIORLOBE,OBLIQUEFISSURE,90,20,-200\n\n"
    )
    prepare_atlas(tmp_path, tmp_path / "out")
    rows = read_table(tmp_path / "out" / "points.csv", ["fissure"]).rows
    assert [(row.text("fissure"), row.number("ref_y")) for row in rows] == [
        ("right_horizontal", -90),
        ("left_oblique", -80),
    ]
    assert sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "out" / "reference_lungs.nrrd")).tolist() == [[[0, 1, 2]]]


def test_a_file_that_is_not_the_database_is_named(tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("not a database, but long enough to be taken for one")
    with pytest.raises(SystemExit):
        main([str(tmp_path), "--lidc", str(tmp_path), str(tmp_path / "notes.txt")])
    assert "notes.txt is not pylidc's database" in capsys.readouterr().err
