"""A scan's anatomy as files: segmentations, volumes and a picture."""

from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np

from lungcad.export.nrrd import write_seg_nrrd
from lungcad.export.results import write_results, write_rows
from lungcad.export.segments import Kind, Segment, Segmentation
from lungcad.files import results_folder
from lungcad.lungs.anatomy import Anatomy
from lungcad.lungs.lobes import LOBE_NAMES, SIDE_NAMES
from lungcad.notices import RESEARCH_USE
from lungcad.pictures.anatomy import AIRWAY_COLOUR, LOBE_COLOURS, VESSEL_COLOUR, anatomy_picture
from lungcad.pictures.canvas import Colour, png
from lungcad.pictures.overlays import LUNG_COLOURS
from lungcad.scan import Scan

ANATOMY_FILES = (
    *("anatomy.json", "anatomy.csv", "anatomy.png"),
    *("lungs.seg.nrrd", "lobes.seg.nrrd", "airways.seg.nrrd", "vessels.seg.nrrd"),
)
Part = Literal["lungs", "lobes", "airways", "vessels"]
_PARTS: dict[Part, tuple[Kind, list[tuple[str, Colour]]]] = {
    "lungs": ("lung", [(f"{name} lung", LUNG_COLOURS[side - 1]) for side, name in SIDE_NAMES.items()]),
    "lobes": ("lobe", [(name, LOBE_COLOURS[lobe]) for lobe, name in LOBE_NAMES.items()]),
    "airways": ("airway", [("airways", AIRWAY_COLOUR)]),
    "vessels": ("vessel", [("vessels", VESSEL_COLOUR)]),
}
_IMPORTED = {"automatic": (), "imported lungs": ("lungs",), "imported lobes": ("lungs", "lobes")}


def export_anatomy(folder: str | PathLike[str], scan: Scan, anatomy: Anatomy, *, overwrite: bool = False) -> Path:
    """Write the segmentations, their volumes and a picture, and return the picture's path.

    Raises `lungcad.files.ResultsExistError` rather than replace earlier results, unless `overwrite` is set.
    """
    with results_folder(Path(folder), ANATOMY_FILES, overwrite=overwrite) as draft:
        for part in _PARTS:
            segmentation = anatomy_segments(anatomy, part)
            if segmentation.layers[0].any():
                write_seg_nrrd(draft / f"{part}.seg.nrrd", segmentation)
        rows, notices = anatomy_rows(anatomy), _notices(anatomy)
        fissures = [
            {"name": f.name, "seen_share": f.seen_share, "sure": f.sure, "clicks": f.clicks} for f in anatomy.fissures
        ]
        content = {"notices": notices, "source": anatomy.source, "regions": rows, "fissures": fissures}
        write_results(draft / "anatomy.json", "anatomy", scan, content | {"airway_branches": anatomy.airway_branches})
        write_rows(draft / "anatomy.csv", (*rows[0], "notice"), [row | {"notice": " ".join(notices)} for row in rows])
        (draft / "anatomy.png").write_bytes(png(anatomy_picture(scan, anatomy, scale=1.5)))
    return Path(folder) / "anatomy.png"


def anatomy_segments(anatomy: Anatomy, part: Part) -> Segmentation:
    """One part as named segments. Even an empty one is listed, so that numbers mean the same in every scan."""
    kind, entries = _PARTS[part]
    made: Literal["MANUAL", "SEMIAUTOMATIC", "AUTOMATIC"] = "AUTOMATIC"
    if part in _IMPORTED[anatomy.source]:
        made = "MANUAL"
    elif part == "lobes" and any(fissure.clicks for fissure in anatomy.fissures):
        made = "SEMIAUTOMATIC"
    segments = (Segment(n, name.capitalize(), kind, colour, made) for n, (name, colour) in enumerate(entries, 1))
    return Segmentation(anatomy.grid, (getattr(anatomy, part).view(np.uint8),), tuple(segments), _notices(anatomy))


def anatomy_rows(anatomy: Anatomy) -> list[dict[str, Any]]:
    """One row for each lung, each of `Anatomy.measured_lobes`, the airways and the vessels."""
    return [{"region": name, "volume_ml": volume} for name, volume in anatomy.volumes_ml().items()]


def anatomy_text(anatomy: Anatomy) -> str:
    """The volumes, how much of each fissure was seen, and the notices."""
    volumes = anatomy.volumes_ml()
    width = 1 + max(map(len, volumes))
    lines = [f"{name.capitalize():<{width}}{volume:>7,.0f} ml" for name, volume in volumes.items()]
    lines += [f"{fissure.name.capitalize()} fissure: {fissure.seen_share:.0%} seen" for fissure in anatomy.fissures]
    lines += [f"Terminal airway branches: {anatomy.airway_branches}"]
    return "\n".join([*lines, *_notices(anatomy)])


def _notices(anatomy: Anatomy) -> tuple[str, ...]:
    return (*anatomy.notices, RESEARCH_USE)
