"""The generated chest phantom as sample data. Nothing is downloaded."""

from typing import Any

from slicer.i18n import tr as _

PHANTOM_NAME = "LungCAD phantom"


def load_phantom() -> Any:
    """Add the phantom to the scene and show it. Returns its volume node."""
    # Slicer imports this file when it starts, and these are heavy.
    from lungcad.phantom import chest_phantom
    from LungCADCoreLib import application
    from LungCADCoreLib.volumes import add_volume, apply_lung_window

    volume = add_volume(chest_phantom().scan, PHANTOM_NAME)
    apply_lung_window(volume)
    application.show_volume(volume)
    return volume


def register_phantom(thumbnail: str) -> None:
    """Offer the phantom in the Sample Data module, unless that module is disabled."""
    try:
        from SampleData import SampleDataLogic
    except ImportError:
        return
    SampleDataLogic.registerCustomSampleDataSource(
        category="LungCAD",
        sampleName=_("Chest phantom"),
        uris=[],
        fileNames=[],
        nodeNames=[],
        customDownloader=lambda source: load_phantom(),
        thumbnailFileName=thumbnail,
    )
