"""A model file is plain data: an `.npz` archive of arrays and one JSON header. Nothing in it is executed."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lungcad.errors import InputError
from lungcad.files import written_whole

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent
MAX_BYTES = 512 * 2**20
_FORMAT = "lungcad-model"


@dataclass(frozen=True)
class ModelFile:
    """The content of a model file."""

    header: dict[str, Any]
    """Its name, feature names, settings, training data and measured accuracy."""
    arrays: dict[str, np.ndarray]
    digest: str
    """The start of the file's SHA-256, which serves as the model's version."""


def write_model(path: Path, kind: str, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """Write a model of this kind, such as "nodule score" or "parenchyma"."""
    text = json.dumps({**header, "format": _FORMAT, "format_version": FORMAT_VERSION, "kind": kind})
    with written_whole(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, header=np.frombuffer(text.encode(), np.uint8), **arrays)


def read_model(path: Path, kind: str) -> ModelFile:
    """Read a model, refusing one that is damaged, foreign, newer or of another kind."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > MAX_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_BYTES >> 20} MiB")
        content = path.read_bytes()
        with np.load(io.BytesIO(content), allow_pickle=False) as stored:
            arrays = dict(stored)
        header = json.loads(np.asarray(arrays.pop("header")).tobytes())
        if header["format"] != _FORMAT:
            raise ValueError("its header names another format")
        version, found = int(header["format_version"]), header["kind"]
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("it holds NaN or infinite weights")
    except OSError as error:
        raise InputError(f"Cannot read the model {path.name}: {error.strerror or error}.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path.name} is damaged or is not a LungCAD model ({error}).") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path.name} was written by a newer LungCAD (model format {version}). Update LungCAD.")
    if found != kind:
        raise InputError(f"{path.name} is a {found} model, but a {kind} model is needed here.")
    return ModelFile(header, arrays, hashlib.sha256(content).hexdigest()[:12])
