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
    analysis: Analysis | None = None
    """By default "nodule" for a table with the columns L, P and S, and otherwise "parenchyma"."""
    model: str | None = None
    """A shipped model's name, or a model file."""
    context: Context | None = None
    """For the cases whose row does not give one."""
    method: Method = "learned"
    stride: int | None = None
    allow_thick_slices: bool = False
    harmonise: bool = True


def software_digest(settings: Settings) -> str:
    """Changes with the release, with the analysis's shipped models, and with the user's model file."""
    own = [Path(settings.model)] if settings.model and Path(settings.model).is_absolute() else []
    digest = hashlib.sha256(__version__.encode())
    for path in [*sorted(SHIPPED.glob(f"{settings.analysis}-*.npz")), *own]:
        digest.update(path.read_bytes())
    return digest.hexdigest()
