"""Our immutable results as plain JSON data and back, so that a saved scene reopens without recomputation.

The dataclasses' annotations say how to read a record. It names no classes, so nothing in it is executed.
A field that a later release adds needs a default. For any other change, the class gets a static method
`upgrade_record(data, version)`. Both need a new `FORMAT_VERSION`, by which an older release knows to refuse the record.
"""

import base64
import dataclasses
import json
import math
import zlib
from datetime import date
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
import SimpleITK as sitk

from lungcad.errors import InputError

FORMAT_VERSION = 2
NOT_SAVED = {"saved": False}
"""The metadata of a field that must never be written."""
_FORMAT = "lungcad-record"
_MAX_ARRAY_BYTES = 2**31

T = TypeVar("T")
_field_types = cache(get_type_hints)


def to_record(value: Any) -> dict[str, Any]:
    """Turn a result into plain data.

    Parameters
    ----------
    value
        One of LungCAD's dataclasses, such as a `Case` or a `Nodule`.

    Returns
    -------
    A dictionary that JSON can hold, with a format version.
    """
    return {"format": _FORMAT, "format_version": FORMAT_VERSION, "kind": type(value).__name__, "data": _encode(value)}


def from_record(kind: type[T], record: Any) -> T:
    """The inverse of `to_record`.

    Parameters
    ----------
    kind
        The class that the record should hold.
    record
        From this release or an earlier one.

    Returns
    -------
    An instance of `kind`.

    Raises
    ------
    InputError
        If the record is damaged, holds another kind, or comes from a newer release.
    """
    try:
        if record["format"] != _FORMAT or record["kind"] != kind.__name__:
            raise ValueError("it holds something else")
        version = record["format_version"]
        if version <= FORMAT_VERSION:
            return _decode(kind, record["data"], version)
    # Damage can make numpy, ITK or a class's own checks raise almost anything.
    except Exception as error:
        raise _damaged(kind, error) from error
    raise InputError(f"This was saved by a newer LungCAD (record format {version}). Update LungCAD.")


def dumps(value: Any) -> str:
    """Save a result as text.

    Parameters
    ----------
    value
        One of LungCAD's dataclasses, such as a `Case` or a `Nodule`.

    Returns
    -------
    JSON with a format version, and with arrays and images compressed. `loads` reads it back.
    """
    return json.dumps(to_record(value), separators=(",", ":"))


def loads(kind: type[T], text: str) -> T:
    """Read back what `dumps` wrote, in this release or an earlier one. Nothing in the text is executed.

    Parameters
    ----------
    kind
        The class that the text should hold, such as `Case`.
    text
        The JSON.

    Returns
    -------
    An instance of `kind`.

    Raises
    ------
    InputError
        If the text is damaged, holds another kind, or comes from a newer release.
    """
    try:
        record = json.loads(text)
    except (RecursionError, TypeError, ValueError) as error:
        raise _damaged(kind, error) from error
    return from_record(kind, record)


def _damaged(kind: type, error: Exception) -> InputError:
    return InputError(f"The saved {kind.__name__} is damaged or is not LungCAD's ({error}).")


def _encode(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        names = (field.name for field in dataclasses.fields(value) if field.metadata != NOT_SAVED)
        return {name: _encode(getattr(value, name)) for name in names}
    if isinstance(value, sitk.Image):
        geometry = {"origin": value.GetOrigin(), "spacing": value.GetSpacing(), "direction": value.GetDirection()}
        return _encode({"voxels": sitk.GetArrayViewFromImage(value), **geometry})
    if isinstance(value, np.ndarray):
        packed = base64.b64encode(zlib.compress(value.tobytes(), 1)).decode()
        return {"dtype": value.dtype.str, "shape": list(value.shape), "zlib": packed}
    if isinstance(value, dict):
        return {key: _encode(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_encode(item) for item in value]
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, np.generic):
        value = value.item()
    # JSON has no NaN or infinity, but `float` reads their names back.
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _member(union: tuple[Any, ...], data: Any) -> Any:
    """The type in a union that the data is of. Several dataclasses are told apart by the names of their fields."""
    kinds = [kind for kind in union if kind is not NoneType]
    (member,) = (kind for kind in kinds if len(kinds) == 1 or data.keys() <= _field_types(kind).keys())
    return member


def _decode(kind: Any, data: Any, version: int) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return None if data is None else _decode(_member(arguments, data), data, version)
    if origin is Literal:
        if data not in arguments:
            raise ValueError(f"{data!r} is not one of {arguments}")
        return data
    if origin is tuple:
        if not isinstance(data, list | tuple):
            raise TypeError(f"{data!r} is no list")
        kinds = [arguments[0]] * len(data) if arguments[-1] is ... else arguments
        return tuple(_decode(item_kind, item, version) for item_kind, item in zip(kinds, data, strict=True))
    if origin is dict:
        return {key: _decode(arguments[1], item, version) for key, item in data.items()}
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        if version < FORMAT_VERSION and hasattr(kind, "upgrade_record"):
            data = kind.upgrade_record(data, version)
        return kind(**{name: _decode(_field_types(kind)[name], item, version) for name, item in data.items()})
    if np.ndarray in (kind, origin):
        content = zlib.decompressobj().decompress(base64.b64decode(data["zlib"]), _MAX_ARRAY_BYTES)
        return np.frombuffer(bytearray(content), data["dtype"]).reshape(data["shape"])
    if kind is sitk.Image:
        image = sitk.GetImageFromArray(_decode(np.ndarray, data["voxels"], version))
        image.SetOrigin(data["origin"])
        image.SetSpacing(data["spacing"])
        image.SetDirection(data["direction"])
        return image
    if kind is date:
        return date.fromisoformat(data)
    if kind is float:
        return float(data)
    if not isinstance(data, kind):
        raise TypeError(f"{data!r} is not of type {kind.__name__}")
    return data
