"""The pictures that panels and reports share, as pillow images."""

from lungcad.pictures.canvas import png
from lungcad.pictures.radius import radius_colours, radius_map, radius_range_mm

__all__ = ["png", "radius_colours", "radius_map", "radius_range_mm"]
