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
"""The files that the network's weights depend on. After a change to their code, it must be trained again."""


@dataclass(frozen=True)
class Schedule:
    """How many training steps each stage takes."""

    first: int = 6000
    """The first stage uses only patients outside the test folds. Its decoys are the search's spots."""
    second: int = 11500
    """The second adds, as decoys, what the network outlined after random clicks. The learning rate begins to fall."""
    last: int = 3500
    """The last runs once for each network, on all the patients that it may see. The learning rate falls to zero."""

    @property
    def digest(self) -> str:
        """The digest of this schedule, and of the code that makes the examples and the network."""
        return recipe_digest(_CODE, self)


def fold_networks(folder: Path = NETWORKS) -> dict[int, Path]:
    """For each fold, the file of the network that never saw its patients."""
    return {fold: folder / f"fold-{fold}.npz" for fold in FOLDS}
