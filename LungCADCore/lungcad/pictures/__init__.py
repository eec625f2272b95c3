"""The pictures that panels and reports share, as pillow images.

Sizes are in layout units, and `scale` is the pixels to a unit, such as 2 on a high-resolution screen. `dark` chooses
ink for a dark background. Margins, line widths and type sizes are our own choice, and change no measurement.
"""

from lungcad.pictures.canvas import png
from lungcad.pictures.charts import apex_to_base, confusion_matrix
from lungcad.pictures.growth import volume_plot
from lungcad.pictures.key_images import close_up, locator
from lungcad.pictures.overlays import lung_sections, overlay, thumbnail
from lungcad.pictures.radius import radius_colours, radius_map, radius_range_mm

__all__ = [
    "apex_to_base",
    "close_up",
    "confusion_matrix",
    "locator",
    "lung_sections",
    "overlay",
    "png",
    "radius_colours",
    "radius_map",
    "radius_range_mm",
    "thumbnail",
    "volume_plot",
]
