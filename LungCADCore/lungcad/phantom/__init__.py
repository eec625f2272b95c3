"""A generated chest CT with known truth, for the demo, the sample data and the tests."""

from lungcad.phantom.chest import Phantom, chest_phantom, small_phantom
from lungcad.phantom.expiration import phantom_expiration
from lungcad.phantom.nodules import NODULES, PlantedNodule, resized, without

__all__ = [
    "NODULES",
    "Phantom",
    "PlantedNodule",
    "chest_phantom",
    "phantom_expiration",
    "resized",
    "small_phantom",
    "without",
]
