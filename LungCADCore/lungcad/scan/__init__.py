"""A CT scan: its voxels, where they lie, and what is known about it."""

from lungcad.scan.grid import Grid, Point
from lungcad.scan.info import ScanInfo
from lungcad.scan.scan import Scan

__all__ = ["Grid", "Point", "Scan", "ScanInfo"]
