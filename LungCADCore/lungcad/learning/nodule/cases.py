"""A table of nodules in scans: where each lies, whose it is, and what it is."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from lungcad.errors import InputError
from lungcad.learning.feature_tables import require_files
from lungcad.numeric.masks import bounding_box, deepest_voxel
from lungcad.pipelines.inputs import MaskFile
from lungcad.pipelines.outlines import consensus, pieces_of
from lungcad.scan import Grid, Point, Scan
from lungcad.scan.info import Sex
from lungcad.scan.reading import read_scan, read_segmentation
from lungcad.tables.columns import ALIASES, read_age, read_point, read_segments, read_sex
from lungcad.tables.table import YES_NO, Row, Table, read_table

SUBSETS = {"primary": "primary", "metastatic": "metastatic", "metastasis": "metastatic"}
LABEL_COLUMNS = ("malignant", "rating_class", "diagnosis")
_LABELS = {**YES_NO, "benign": False, "malignant": True, **dict.fromkeys(SUBSETS, True)}
_SEVERAL = "The mask holds several outlines. Choose one by a point or a column segment, or fill n_readers."
_NO_LABEL = dict.fromkeys(("indeterminate", "unknown"))


@dataclass(frozen=True)
class NoduleCase:
    """One row of a case table."""

    nodule_id: str
    patient_id: str
    scan: Path
    series: str | None
    point: Point | None
    mask: Path | None
    readers: int | None
    """Where given, bit r of the mask is reader r's outline."""
    malignant: bool | None
    """None for an indeterminate nodule."""
    subset: str | None
    """"primary" or "metastatic", for a cancer of known kind."""
    diameter_mm: float | None
    """The readers' own, which serves as the baseline."""
    age_years: int | None
    sex: Sex | None
    cells: dict[str, str]
    """The whole row by its headings, as typed."""
    segments: tuple[str, ...] = ()
    """Those of the mask that outline the nodule. By default, all."""

    def read_scan(self) -> Scan:
        return read_scan(self.scan, self.series)

    def click(self, scan: Scan | None = None) -> Point:
        """The table's point, or else the deepest voxel of the mask. An RTSTRUCT needs the `scan`."""
        if self.point is not None:
            return self.point
        outline = self.read_consensus(scan)
        grid, inside = Grid.of(outline), sitk.GetArrayViewFromImage(outline)
        box = bounding_box(inside)
        left, posterior, superior = grid.crop(box).to_lps(deepest_voxel(inside[box], grid.spacing_mm)).tolist()
        return left, posterior, superior

    def read_consensus(self, scan: Scan | None = None) -> sitk.Image:
        """The outline, 1 inside: for several readers, the voxels that at least half of them marked.

        With the `scan`, the mask may be an RTSTRUCT, and may hold other nodules beside the one at the point.
        """
        if self.mask is None:
            raise InputError(f"The table gives no mask for nodule {self.nodule_id}.")
        if scan is not None and self.readers is None:
            piece, *others = pieces_of(MaskFile(self.mask, self.segments), scan, self.point)
            if others:
                raise InputError(_SEVERAL)
            return piece.mask
        image = read_segmentation(self.mask, scan, self.segments)
        values = sitk.GetArrayViewFromImage(image)
        if self.readers is None and len(np.unique(values[values != 0])) > 1:
            raise InputError(_SEVERAL)
        outline = image != 0 if self.readers is None else consensus(image, self.readers)
        if not sitk.GetArrayViewFromImage(outline).any():
            raise InputError("The mask holds no outline.")
        return outline


def read_nodule_table(path: Path) -> Table:
    """Read a table of cases or of features."""
    return read_table(path, ["patient_id"], {**ALIASES, "subset": ("cancer_type",)})


def lists_cases(table: Table) -> bool:
    """Whether the table points to nodules in scans, and so is no table of features."""
    return "scan" in table and ("mask" in table or all(axis in table for axis in "LPS"))


def read_cases(source: Path | Table, label: str | None = None) -> list[NoduleCase]:
    """The nodules of a case table. `label` names the column of truth, by default the first usual one."""
    table = read_nodule_table(source) if isinstance(source, Path) else source
    if not lists_cases(table):
        raise InputError(f"{table.path.name} needs a column scan, and either the columns L, P and S or a column mask.")
    column = label_column(table, label)
    require_files(table.rows, "scan")
    require_files([row for row in table.rows if not row.is_missing("mask")], "mask")
    return [_case(row, column) for row in table.rows]


def label_column(table: Table, asked: str | None) -> str:
    """The column that tells malignant from benign. The table may lack it, unless it was asked for."""
    if asked is not None and asked not in table:
        raise InputError(f"{table.path.name} has no column {asked}.")
    return asked or next((name for name in LABEL_COLUMNS if name in table), LABEL_COLUMNS[0])


def read_truth(row: Row, column: str) -> tuple[bool | None, str | None]:
    """Whether a nodule is malignant, and if so the subset of cancers that it belongs to."""
    malignant = row.choice(column, {**_LABELS, **_NO_LABEL})
    if not malignant:
        return malignant, None
    named = (SUBSETS.get(row.text(name).casefold()) for name in (column, "diagnosis"))
    return True, row.choice("subset", {**SUBSETS, **_NO_LABEL}) or next(filter(None, named), None)


def nodule_name(row: Row) -> str:
    """The nodule's ID, or else its line in the table."""
    return row.text("nodule_id") or f"line {row.line}"


def _case(row: Row, label: str) -> NoduleCase:
    point, mask = read_point(row), row.optional_path("mask")
    if point is None and mask is None:
        raise row.error("L" if "L" in row.table else "mask", "needs a value, since a nodule needs a point or a mask")
    malignant, subset = read_truth(row, label)
    return NoduleCase(
        nodule_id=nodule_name(row),
        patient_id=row.filled("patient_id"),
        scan=row.path("scan"),
        series=row.optional_text("series"),
        point=point,
        mask=mask,
        readers=None if row.is_missing("n_readers") else row.integer("n_readers"),
        malignant=malignant,
        subset=subset,
        diameter_mm=row.optional_number("diameter_mm"),
        age_years=read_age(row),
        sex=read_sex(row),
        cells=row.by_heading(),
        segments=read_segments(row, "segment") or (),
    )
