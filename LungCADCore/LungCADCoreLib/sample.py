"""The generated chest phantom as sample data. Nothing is downloaded."""

from typing import Any

from slicer.i18n import tr as _

PHANTOM_NAME = "LungCAD phantom"


def load_phantom(*, exhaled: bool = False) -> Any:
    """Add the phantom, or its expiratory scan, to the scene and show it. Returns its volume node."""
    # Slicer imports this file when it starts, and these are heavy.
    from lungcad.phantom import chest_phantom, phantom_expiration
    from LungCADCoreLib import application
    from LungCADCoreLib.volumes import add_volume, apply_lung_window

    phantom = chest_phantom()
    scan, name = (
        (phantom_expiration(phantom), f"{PHANTOM_NAME}, expiration") if exhaled else (phantom.scan, PHANTOM_NAME)
    )
    volume = add_volume(scan, name)
    apply_lung_window(volume)
    application.show_volume(volume)
    return volume


def register_phantom(thumbnail: str) -> None:
    """Offer the phantom in the Sample Data module, unless that module is disabled."""
    try:
        from SampleData import SampleDataLogic
    except ImportError:
        return
    for name, exhaled in ((_("Chest phantom"), False), (_("Chest phantom, expiration"), True)):
        SampleDataLogic.registerCustomSampleDataSource(
            category="LungCAD",
            sampleName=name,
            uris=[],
            fileNames=[],
            nodeNames=[],
            customDownloader=lambda source, exhaled=exhaled: load_phantom(exhaled=exhaled),
            thumbnailFileName=thumbnail,
        )
