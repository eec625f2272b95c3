"""The legends of the two maps that thresholds draw: the density mask and the parametric response map."""

from lungcad.parenchyma.legend import UNCLASSIFIED, UNCLASSIFIED_COLOUR, TissueClass

DENSITY_LEGEND = (
    TissueClass("-950 to -910 HU", 1, "-950 to -910 HU, normalised", (86, 180, 233)),
    TissueClass("below -950 HU", 2, "below -950 HU, normalised", (213, 94, 0)),
)
"""Of `ParenchymaResult.density_array`."""


class _ClearClass(TissueClass):
    """A class that every lung has along its vessels and pleura. Tinted, it would hide the disease."""

    @property
    def tinted(self) -> bool:
        return False


NORMAL, SMALL_AIRWAYS, EMPHYSEMA, DENSE, NO_CLASS = range(1, 6)
RESPONSE_LEGEND = (
    TissueClass("normal", NORMAL, "normal lung", (0, 158, 115)),
    TissueClass("fSAD", SMALL_AIRWAYS, "functional small-airway disease", (240, 228, 66)),
    TissueClass("emphysema", EMPHYSEMA, "emphysema", (213, 94, 0)),
    _ClearClass("dense", DENSE, "dense lung and vessels", (204, 121, 167)),
    TissueClass(UNCLASSIFIED, NO_CLASS, "unclassified (below -950 HU, yet empties)", UNCLASSIFIED_COLOUR),
)
"""Of `ParenchymaResult.response_array`, in the colours that papers on the map use."""
