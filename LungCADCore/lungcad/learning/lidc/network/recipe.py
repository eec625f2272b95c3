"""The schedule of the boundary networks, and where they are kept. It needs no PyTorch."""

from dataclasses import dataclass
from pathlib import Path

from lungcad.learning.digest import recipe_digest
from lungcad.learning.lidc.data import FOLDS

NETWORKS = Path(__file__).parent
"""Where the repository keeps the test networks. The wheel leaves them out."""
_CODE = (
    "learning/lidc/network/*.py",
    "learning/lidc/unmarked.py",
    "learning/muon.py",
    "nodule/outline/network.py",
    "nodule/outline/view.py",
    "nodule/search/spots.py",
)


@dataclass(frozen=True)
class Schedule:
    """The steps of each stage."""

    first: int = 6000
    """On the patients that are never tested, against the search's spots."""
    second: int = 11500
    """The same, and against what the network made of random clicks, while the learning rate begins to fall."""
    last: int = 3500
    """For each network, with all the patients that it may see, while the learning rate falls to zero."""

    @property
    def digest(self) -> str:
        """Of this schedule, and of the code that makes the examples and the network."""
        return recipe_digest(_CODE, self)


def fold_networks(folder: Path = NETWORKS) -> dict[int, Path]:
    """For each fold, the file of the network that never saw its patients."""
    return {fold: folder / f"fold-{fold}.npz" for fold in FOLDS}
