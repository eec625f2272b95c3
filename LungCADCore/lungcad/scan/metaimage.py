"""MetaImage files, as defined in ITK's MetaIO documentation."""

from pathlib import Path

import numpy as np

from lungcad.errors import InputError
from lungcad.scan.voxel_data import Encoding, VoxelData, data_files, header_line, millimetres_per, volume_shape

_TYPES = {"CHAR": "i1", "UCHAR": "u1", "SHORT": "i2", "USHORT": "u2", "INT": "i4", "UINT": "u4", "LONG": "i4"}
_TYPES |= {"ULONG": "u4", "LONG_LONG": "i8", "ULONG_LONG": "u8", "FLOAT": "f4", "DOUBLE": "f8"}
# AnatomicalOrientation names the side that each axis starts from, so RAI is what DICOM calls LPS.
_FROM_SIDE = {"R": (1, 0, 0), "L": (-1, 0, 0), "A": (0, 1, 0), "P": (0, -1, 0), "I": (0, 0, 1), "S": (0, 0, -1)}


class MetaImageFile:
    """The header of a `.mha` or `.mhd` file."""

    def __init__(self, path: Path) -> None:
        self._fields: dict[str, str] = {}
        self.pairs = self._fields
        with path.open("rb") as file:
            while "ElementDataFile" not in self._fields:
                if not file.peek(1):
                    raise EOFError
                key, _, value = header_line(file).partition("=")
                self._fields[key.strip()] = value.strip()
            paths, start = [path], file.tell()
            if (name := self._fields["ElementDataFile"]).upper() != "LOCAL":
                paths, start = data_files(path, name, file.read().decode(errors="surrogateescape").splitlines()), 0
        self._sizes = [int(size) for size in self._fields["DimSize"].split()][: int(self._fields["NDims"])]
        self.shape = volume_shape(self._sizes)
        big_endian = self._is("BinaryDataByteOrderMSB") or self._is("ElementByteOrderMSB")
        dtype = np.dtype("<>"[big_endian] + _TYPES[self._fields["ElementType"].removeprefix("MET_")])
        encoding: Encoding = "compressed" if self._is("CompressedData") else "raw"
        encoding = encoding if self._is("BinaryData", "True") else "text"
        # HeaderSize counts from the start of the file, and -1 puts the voxels at its end.
        header_size = int(self._fields.get("HeaderSize", 0))
        sizes = [int(self._fields.get("ElementNumberOfChannels", 1)), *self._sizes]
        self.data = VoxelData(sizes, dtype, paths, encoding, max(header_size, start), min(header_size, 0))

    def _is(self, key: str, default: str = "False") -> bool:
        return self._fields.get(key, default).upper().startswith(("T", "1"))

    def _numbers(self, *synonyms: str) -> np.ndarray | None:
        return next((np.array(self._fields[key].split(), float) for key in synonyms if key in self._fields), None)

    def voxels(self) -> np.ndarray:
        """(slice, row, column, layer)"""
        volumes = self.data.read().reshape(-1, *self.shape, self.data.sizes[0])
        return np.moveaxis(volumes, 0, -1).reshape(*self.shape, -1)

    def placement(self) -> tuple[np.ndarray, np.ndarray]:
        """The origin, and a row for the step along each axis, fastest first, in LPS millimetres."""
        count = len(self._sizes)
        spacing = self._numbers("ElementSpacing", "ElementSize")
        if spacing is None or len(spacing) < count:
            raise InputError("The MetaImage header records no voxel size (ElementSpacing) for each axis.")
        origin = self._numbers("Offset", "Position", "Origin")
        scale = millimetres_per(self._fields.get("DistanceUnits", "").strip("?"))
        steps = self._directions(count) * spacing[:count, None]
        return (np.zeros(count) if origin is None else origin[:count])[:3] * scale, steps[:3, :3] * scale

    def _directions(self, count: int) -> np.ndarray:
        matrix = self._numbers("TransformMatrix", "Rotation", "Orientation")
        sides = self._fields.get("AnatomicalOrientation", "").upper()
        named = np.array([_FROM_SIDE[side] for side in sides if side in _FROM_SIDE], float)
        if matrix is None and len(named) == count:
            return named
        if matrix is None:
            raise InputError(
                "The MetaImage header records no orientation (TransformMatrix or AnatomicalOrientation), "
                "so left and right are unknown."
            )
        matrix = matrix.reshape(count, count)
        # Many writers put RAI beside any matrix, and some name the side that each axis runs to.
        if len(named) == count == 3 and sides != "RAI" and abs(np.sign((named * matrix).sum(axis=1)).sum()) < 3:
            raise InputError(f"The MetaImage header contradicts itself: its TransformMatrix is not {sides}.")
        return matrix
