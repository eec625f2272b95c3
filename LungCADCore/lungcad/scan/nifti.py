"""NIfTI-1 and NIfTI-2 files, as defined in the standard's nifti1.h and nifti2.h."""

import gzip
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from lungcad.errors import InputError
from lungcad.scan.grid import is_rectangular
from lungcad.scan.voxel_data import GZIP_START, VoxelData, volume_shape

# The fields that are used, with their type and their offset in bytes, by the length of each version's header.
_LAYOUTS: dict[int, Any] = {
    348: {
        "dim": ("8i2", 40),
        "datatype": ("i2", 70),
        "pixdim": ("8f4", 76),
        "vox_offset": ("f4", 108),
        "scl": ("2f4", 112),
        "xyzt_units": ("u1", 123),
        "form_codes": ("2i2", 252),
        "quatern": ("3f4", 256),
        "qoffset": ("3f4", 268),
        "srow": ("12f4", 280),
    },
    540: {
        "datatype": ("i2", 12),
        "dim": ("8i8", 16),
        "pixdim": ("8f8", 104),
        "vox_offset": ("i8", 168),
        "scl": ("2f8", 176),
        "form_codes": ("2i4", 344),
        "quatern": ("3f8", 352),
        "qoffset": ("3f8", 376),
        "srow": ("12f8", 400),
        "xyzt_units": ("i4", 500),
    },
}
# The codes of nifti1.h. The unit of length is in the lowest three bits of `xyzt_units`: metres, or micrometres.
_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8"}
_MM_PER_UNIT_CODE = {1: 1000.0, 3: 1e-3}
_RAS_TO_LPS = np.array([-1, -1, 1])
# Two records of one geometry agree far better than this, though a quaternion in single precision is good to 0.1%.
_AGREEMENT = 0.01


class NiftiFile:
    """The header of a `.nii` or `.nii.gz` file."""

    def __init__(self, path: Path) -> None:
        self.pairs: dict[str, str] = {}
        with path.open("rb") as file:
            zipped = file.peek(2).startswith(GZIP_START)
            try:
                start = (gzip.GzipFile(fileobj=file) if zipped else file).read(max(_LAYOUTS))
            except (zlib.error, gzip.BadGzipFile) as error:
                raise EOFError from error
        order = "<" if int.from_bytes(start[:4], "little") in _LAYOUTS else ">"
        length = int(np.frombuffer(start, order + "i4", 1)[0])
        self._header = header = np.frombuffer(start, np.dtype(_LAYOUTS[length]).newbyteorder(order), 1)[0]
        if header["datatype"] not in _TYPES:
            raise InputError("The NIfTI file holds colours or complex numbers, or its header is damaged.")
        self._sizes = header["dim"][1 : header["dim"][0] + 1].tolist()
        self.shape = volume_shape(self._sizes)
        dtype = np.dtype(order + _TYPES[header["datatype"]])
        # Four bytes after the header say whether extensions follow, so the voxels start no earlier than that.
        skip = max(int(header["vox_offset"]), length + 4)
        self.data = VoxelData(self._sizes, dtype, [path], "compressed" if zipped else "raw", skip=skip)

    def voxels(self) -> np.ndarray:
        """(slice, row, column, layer)"""
        voxels = np.moveaxis(self.data.read().reshape(-1, *self.shape), 0, -1)
        slope, intercept = np.nan_to_num(self._header["scl"]).tolist()
        if slope and (slope, intercept) != (1, 0):
            voxels = voxels.astype(np.float32)
            voxels *= slope
            voxels += intercept
        return voxels

    def placement(self) -> tuple[np.ndarray, np.ndarray]:
        """The origin, and a row for the step along each axis, fastest first, in LPS millimetres.

        A header holds its geometry up to three times: as pixdim, qform and sform. Programs differ in which they
        believe, and one that edits only one of them leaves the others wrong. So they must agree.
        """
        has_qform, has_sform = self._header["form_codes"] > 0
        if not (has_qform or has_sform):
            raise InputError(
                "The NIfTI file records no orientation (no qform or sform), so left and right are unknown."
            )
        origin, steps = self._sform() if has_sform else self._qform()
        if has_sform:
            self._check_pixdim(steps)
        if has_sform and has_qform:
            self._check_qform(origin, steps)
        scale = _MM_PER_UNIT_CODE.get(self._header["xyzt_units"] & 7, 1.0) * _RAS_TO_LPS
        return origin * scale, steps[: len(self._sizes)] * scale

    def _sform(self) -> tuple[np.ndarray, np.ndarray]:
        columns = self._header["srow"].astype(float).reshape(3, 4).T
        return columns[3], columns[:3]

    def _qform(self) -> tuple[np.ndarray, np.ndarray]:
        """Method 2 of nifti1.h: a rotation by a unit quaternion, with the third axis mirrored if pixdim[0] is -1."""
        b, c, d = vector = self._header["quatern"].astype(float)
        # Below this, the standard's own code takes the remainder to be rounding.
        a = np.sqrt(rest) if (rest := 1 - vector @ vector) > 1e-7 else 0.0
        cross = np.array([[0, -d, c], [d, 0, -b], [-c, b, 0]])
        rotation = np.eye(3) + 2 * (a * cross + cross @ cross) / (a * a + vector @ vector)
        mirror, *spacing = self._header["pixdim"][:4].astype(float)
        lengths = np.abs(spacing) * (1, 1, -1 if mirror < 0 else 1)
        return self._header["qoffset"].astype(float), rotation.T * lengths[:, None]

    def _long_axes(self) -> list[int]:
        return [axis for axis, size in enumerate(self._sizes[:3]) if size > 1]

    def _check_pixdim(self, steps: np.ndarray) -> None:
        stated, lengths = np.abs(self._header["pixdim"][1:4]), np.linalg.norm(steps, axis=1)
        # With gantry tilt, pixdim may be the distance between the slices' planes, which is less than the step.
        least = lengths if is_rectangular(steps) else 1 / np.linalg.norm(np.linalg.inv(steps), axis=0)
        agrees = (stated > least * (1 - _AGREEMENT)) & (stated < lengths * (1 + _AGREEMENT))
        if not agrees[self._long_axes()].all():
            sizes = (" x ".join(f"{size:.3g}" for size in sizes) for sizes in (stated, lengths))
            raise _contradiction("its voxel size is {} by its pixdim, but {} by its sform".format(*sizes))

    def _check_qform(self, origin: np.ndarray, steps: np.ndarray) -> None:
        other_origin, other_steps = self._qform()
        lengths = np.linalg.norm(steps, axis=1)
        # A qform cannot hold a shear, so it is then only the nearest rotation.
        allowed = (_AGREEMENT if is_rectangular(steps) else 0.7) * lengths
        turned = (np.linalg.norm(steps - other_steps, axis=1) > allowed)[self._long_axes()].any()
        if turned or np.linalg.norm(origin - other_origin) > lengths.max() / 2:
            how = "mirror or turn the image differently" if turned else "put the image in different places"
            raise _contradiction(f"its qform and its sform {how}")


def _contradiction(what: str) -> InputError:
    return InputError(f"The NIfTI header contradicts itself: {what}. Convert the scan again, or correct the header.")
