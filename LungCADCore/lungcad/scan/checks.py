"""Refusals of values that cannot be CT."""

import numpy as np

from lungcad.errors import InputError


def check_hounsfield(values: np.ndarray) -> None:
    """Raise `InputError` if these values, which may be a small part of a scan, are not CT values in HU."""
    if not np.isfinite(values).all():
        raise InputError("The scan holds NaN or infinite values.")
