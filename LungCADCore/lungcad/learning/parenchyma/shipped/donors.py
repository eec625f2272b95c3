"""Real vessels, bronchi and pleura, lifted from whole scans and laid over labelled patches.

The labellers drew normal patches in clear, peripheral lung, so a model would learn that vessels are disease. A donor is
a window of a whole scan. Its structures are copied but its holes are not, so the patch keeps its class.

The levels and blurs are our choice.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungcad.learning.parenchyma.shipped.chests import TISSUE_HU, Chest
from lungcad.parenchyma.air import AIR_HU
from lungcad.parenchyma.robust_features import lung_weight


@dataclass(frozen=True, eq=False)
class Donors:
    """Donor windows, as shares of each pixel."""

    tissue: np.ndarray
    air: np.ndarray
    """The lumens of bronchi."""
    clear: np.ndarray
    """The donors that hide nothing at a patch's centre, where its lesion lies."""
    negatives: np.ndarray
    """Those of all the chests, in HU."""
    names: tuple[str, ...]

    @classmethod
    def of(cls, chests: Sequence[Chest]) -> "Donors":
        """The windows of these chests."""
        hu = np.concatenate([chest.spread for chest in chests]).astype(np.float32)
        size = hu.shape[1]
        weight = lung_weight(hu)
        smooth = ndimage.gaussian_filter(np.minimum(hu, TISSUE_HU), (0, 0.7, 0.7))
        # The donor's plain lung is its 20th percentile. What is denser becomes a share of tissue.
        base = np.percentile(smooth, 20, axis=(1, 2), keepdims=True)
        # The blur keeps the donor's noise out; vessels stand well above the noise, and keep their sharpness.
        drawn = np.where(smooth > base + 100, np.minimum(hu, TISSUE_HU), smooth)
        tissue = np.clip((drawn - base) / np.maximum(TISSUE_HU - base, 1), 0, 1)
        # What is darker than plain lung is copied only beside vessels, where it is a bronchus and not a hole.
        among_vessels = np.clip((0.9 - ndimage.gaussian_filter(weight, (0, 1.5, 1.5))) / 0.25, 0, 1)
        air = np.clip((base - smooth) / np.maximum(base - AIR_HU, 1), 0, 1) * among_vessels
        # Donors must be aerated. A clear one has 85% plain lung in its central 9 x 9 pixels.
        aerated, middle = base.ravel() < -700, slice(size // 2 - 4, size // 2 + 5)
        clear = np.flatnonzero(weight[aerated, middle, middle].mean(axis=(1, 2)) > 0.85)
        negatives = np.concatenate([chest.negatives for chest in chests])
        return cls(tissue[aerated], air[aerated], clear, negatives, tuple(chest.name for chest in chests))

    def lay_over(self, patches: np.ndarray, keep_centre: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each patch under a random donor, which leaves the centre in view where `keep_centre` is true."""
        count = len(patches)
        donors = np.where(keep_centre, rng.choice(self.clear, count), rng.integers(len(self.tissue), size=count))
        tissue = self.tissue[donors]
        # The donor's finest vessels raise the whole window. Taking that off again keeps the patch's density.
        raised = np.minimum(np.percentile(tissue, 35, axis=(1, 2), keepdims=True), 0.03)
        return (
            patches + (tissue - raised) / (1 - raised) * (TISSUE_HU - patches) + self.air[donors] * (AIR_HU - patches)
        )
