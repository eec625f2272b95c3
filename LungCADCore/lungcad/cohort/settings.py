"""What is the same for every case of a cohort."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lungcad.guidelines.inputs import Context
from lungcad.models.format import SHIPPED
from lungcad.nodule.request import Method
from lungcad.version import __version__

Analysis = Literal["nodule", "parenchyma"]


@dataclass(frozen=True)
class Settings:
    """The options of `lungcad batch`."""

    analysis: Analysis | None = None
    """By default "nodule" for a table that shows nodules, and otherwise "parenchyma"."""
    model: str | None = None
    """A shipped model's name, or a model file."""
    context: Context | None = None
    """For the cases whose row does not give one."""
    method: Method = "learned"
    """How nodules are outlined: "learned", or "paper" for the paper's contour."""
    stride: int | None = None
    """Pixels from one parenchyma window to the next. By default they lie about 3 mm apart."""
    allow_thick_slices: bool = False
    """Whether to label slices over 3 mm thick, which otherwise get densitometry alone."""
    harmonise: bool = True
    """Whether to correct the HU offset, sharpness and noise before labelling."""
    anatomy: bool = True
    """Whether to find the lobes where the table gives none."""
    keep: tuple[str, ...] = ()
    """The columns of the cohort table to copy into the results."""
    find: bool = False
    """Whether to search each scan for nodules, which are then marked as unconfirmed."""


def software_digest(model: str | None) -> str:
    """Changes with the release, with the shipped models, and with the user's model file."""
    own = [Path(model)] if model and Path(model).is_absolute() else []
    digest = hashlib.sha256(__version__.encode())
    for path in [*sorted(SHIPPED.glob("*.npz")), *own]:
        digest.update(path.read_bytes())
    return digest.hexdigest()
