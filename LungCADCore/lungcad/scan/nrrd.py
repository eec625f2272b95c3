"""NRRD files, as defined at teem.sourceforge.net/nrrd/format.html."""

import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from lungcad.errors import InputError
from lungcad.scan.grid import Grid
from lungcad.scan.voxel_data import Encoding, VoxelData, data_files, header_line, millimetres_per, volume_shape

_GZIP_WBITS = zlib.MAX_WBITS | 16
"""How zlib is asked for gzip's header and checksum."""
_TYPE_NAMES = {
    "i1": "signed char, int8, int8_t",
    "u1": "unsigned char, uchar, uint8, uint8_t",
    "i2": "short, short int, signed short, signed short int, int16, int16_t",
    "u2": "unsigned short, ushort, unsigned short int, uint16, uint16_t",
    "i4": "int, signed int, int32, int32_t",
    "u4": "unsigned int, uint, uint32, uint32_t",
    "i8": "long long, longlong, long long int, signed long long, signed long long int, int64, int64_t",
    "u8": "unsigned long long, ulonglong, unsigned long long int, uint64, uint64_t",
    "f4": "float",
    "f8": "double",
}
_TYPES = {name: code for code, names in _TYPE_NAMES.items() for name in names.split(", ")}
_ENCODINGS: dict[str, Encoding] = {"raw": "raw", "gzip": "compressed", "gz": "compressed"}
_ENCODINGS |= {"ascii": "text", "text": "text", "txt": "text"}
# The signs that turn each space into LPS. The format's other spaces say nothing of the patient.
_TO_LPS = {"lps": (1, 1, 1), "ras": (-1, -1, 1), "las": (1, -1, 1)}


class NrrdFile:
    """The header of a `.nrrd` or `.nhdr` file."""

    def __init__(self, path: Path) -> None:
        self._fields: dict[str, str] = {}
        self.pairs: dict[str, str] = {}
        with path.open("rb") as file:
            if not header_line(file).startswith("NRRD"):
                raise ValueError("not NRRD")
            lines = [line for line in iter(lambda: header_line(file), "") if not line.startswith("#")]
            for line in lines:
                if match := re.fullmatch(r"(.*?):(=| )(.*)", line):
                    if match[2] == "=":
                        self.pairs[match[1]] = re.sub(r"\\([\\n])", lambda m: m[1].replace("n", "\n"), match[3])
                    else:
                        self._fields[match[1].lower().replace(" ", "")] = match[3].strip()
            self.data = self._storage(path, lines, file.tell())
        self._in_space = self._spatial_axes()
        self.shape = volume_shape([self.data.sizes[axis] for axis in self._in_space])

    def _storage(self, path: Path, lines: list[str], start: int) -> VoxelData:
        fields, paths = self._fields, [path]
        if (encoding := _ENCODINGS.get(fields["encoding"].lower())) is None:
            raise InputError(f"The NRRD encoding '{fields['encoding']}' cannot be read. Save the file as raw or gzip.")
        if "datafile" in fields:
            paths, start = data_files(path, fields["datafile"], [line for line in lines if ":" not in line]), 0
        if skipped_lines := int(fields.get("lineskip", 0)):
            with paths[0].open("rb") as file:
                file.seek(start)
                start += sum(len(line) for _, line in zip(range(skipped_lines), file, strict=False))
        dtype = np.dtype(_TYPES[fields["type"].lower()])
        if dtype.itemsize > 1 and encoding != "text":
            dtype = np.dtype({"little": "<", "big": ">"}[fields["endian"].lower()] + dtype.str[1:])
        sizes = [int(size) for size in fields["sizes"].split()]
        return VoxelData(sizes, dtype, paths, encoding, start, int(fields.get("byteskip", 0)))

    def _spatial_axes(self) -> list[int]:
        """The axes that run through space. Any other holds layers, colours or time points."""
        if directions := self._vectors("spacedirections"):
            return [axis for axis, direction in enumerate(directions) if direction is not None][:3]
        kinds = self._fields.get("kinds", "").split() or ["domain"] * len(self.data.sizes)
        return [axis for axis, kind in enumerate(kinds) if kind in ("domain", "space", "???", "none")][:3]

    def _vectors(self, field: str) -> list[np.ndarray | None]:
        words = re.findall(r"\((.*?)\)|none", self._fields.get(field, ""))
        return [np.array(word.split(","), float) if word else None for word in words]

    def voxels(self) -> np.ndarray:
        """(slice, row, column, layer)"""
        voxels = self.data.read()
        first = [voxels.ndim - 1 - axis for axis in self._in_space[::-1]]
        return np.moveaxis(voxels, first, range(len(first))).reshape(*self.shape, -1)

    def placement(self) -> tuple[np.ndarray, np.ndarray]:
        """The origin, and a row for the step along each axis, fastest first, in LPS millimetres."""
        directions = [vector[:3] for vector in self._vectors("spacedirections") if vector is not None][:3]
        if not directions:
            lacks = "no orientation" if "spacings" in self._fields else "neither a voxel size nor an orientation"
            raise InputError(f"The NRRD file records {lacks}. Save it again with its geometry.")
        width = len(directions[0])
        origin = next((vector[:3] for vector in self._vectors("spaceorigin") if vector is not None), np.zeros(width))
        units = re.findall(r'"(.*?)"', self._fields.get("spaceunits", "")) or [""] * width
        scale = np.multiply([millimetres_per(unit) for unit in units[:width]], self._signs()[:width])
        return origin * scale, np.array(directions) * scale

    def _signs(self) -> tuple[int, ...]:
        space = self._fields.get("space", "").lower()
        initials = "".join(word[0] for word in space.split("-")) if "-" in space else space
        # No named space has two dimensions, and ITK names none in four. It writes both as LPS.
        if not space and self._fields.get("spacedimension") in ("2", "4"):
            initials = "lps"
        if initials[:3] not in _TO_LPS:
            raise InputError(
                "The NRRD file does not say how the patient lies in it (it names no space such as "
                "left-posterior-superior), so left and right are unknown."
            )
        return _TO_LPS[initials[:3]]


def write_nrrd(
    path: Path, layers: np.ndarray | Sequence[np.ndarray], grid: Grid, pairs: Mapping[str, str] | None = None
) -> None:
    """Write an array on `grid`, or several as Slicer's layers, slice by slice, with free `pairs` in the header.

    SimpleITK cannot write the `list` axis of the layers, nor to a path that is not ASCII on Windows.
    """
    layers = [layers] if isinstance(layers, np.ndarray) else layers
    code = "u1" if layers[0].dtype == bool else layers[0].dtype.str[1:]
    axes = [(size, _vector(step), "domain") for size, step in zip(grid.shape[::-1], grid.steps[::-1], strict=True)]
    if len(layers) > 1:
        axes.insert(0, (len(layers), "none", "list"))
    sizes, directions, kinds = (" ".join(map(str, column)) for column in zip(*axes, strict=True))
    header = [
        "NRRD0004",
        f"type: {_TYPE_NAMES[code].split(',')[0]}",
        f"dimension: {len(axes)}",
        "space: left-posterior-superior",
        f"sizes: {sizes}",
        f"space directions: {directions}",
        f"kinds: {kinds}",
        "endian: little",
        "encoding: gzip",
        f"space origin: {_vector(grid.origin)}",
        *(f"{key}:={_one_line(value)}" for key, value in (pairs or {}).items()),
    ]
    with path.open("wb") as file:
        file.write("\n".join([*header, "", ""]).encode(errors="backslashreplace"))
        # Seeking only runs is quicker on CT, and halves a label image. Layers alternate, so they have no runs.
        strategy = zlib.Z_RLE if len(layers) == 1 else zlib.Z_DEFAULT_STRATEGY
        packer = zlib.compressobj(1, wbits=_GZIP_WBITS, strategy=strategy)
        for planes in zip(*layers, strict=True):
            file.write(packer.compress(np.stack(planes, axis=-1).astype("<" + code, copy=False).tobytes()))
        file.write(packer.flush())


def _vector(values: Iterable[float]) -> str:
    return f"({','.join(repr(float(value)) for value in values)})"


def _one_line(text: str) -> str:
    return " ".join(text.replace("\0", "").splitlines()).replace("\\", "\\\\")
