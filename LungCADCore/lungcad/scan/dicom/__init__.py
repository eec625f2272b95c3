"""CT from DICOM files."""

from lungcad.scan.dicom.series import Series, SeriesChoiceError, list_series
from lungcad.scan.dicom.volume import read_dicom, read_info

__all__ = ["Series", "SeriesChoiceError", "list_series", "read_dicom", "read_info"]
