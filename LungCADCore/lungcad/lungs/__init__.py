"""The lungs of a scan, right and left."""

from lungcad.lungs.mask import NoLungError, label_sides, lung_labels, segment_lungs
from lungcad.lungs.sides import LEFT, RIGHT

__all__ = ["LEFT", "RIGHT", "NoLungError", "label_sides", "lung_labels", "segment_lungs"]
