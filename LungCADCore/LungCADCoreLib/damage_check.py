"""Slicer passes over a file's checksum, so each file that it loads is read once more, in the background.

The verdict is an attribute of the node, since saving writes the damaged voxels into a file with a sound checksum.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from lungcad.errors import InputError
from lungcad.scan.image_files import check_voxels
from LungCADCoreLib.jobs import Job, reraise

_DAMAGE = "LungCAD.Damage"

observers: list[Callable[[], None]] = []
"""Called on the main thread when checks have ended."""
on_verdict: list[Callable[[], None]] = []
"""Called at once when a node has its verdict, which may be in the midst of saving."""
_noted: dict[Any, Path] = {}
_running: dict[Any, Future[str | None]] = {}
_reader = ThreadPoolExecutor(1, "LungCAD")


def check_soon(node: Any, path: Path) -> None:
    """Check the file that a node was read from, once Slicer is idle. An unpacked scene's files are gone then."""
    _noted[node] = path
    storage, node_id = node.GetStorageNode(), node.GetID()
    name = storage.GetFileName()

    def before_saving(storage: Any, _event: str) -> None:  # a new file name is the only sign of it that Slicer gives
        if storage.GetFileName() != name and storage.GetScene():
            wait_for(storage.GetScene().GetNodeByID(node_id))

    storage.AddObserver("ModifiedEvent", before_saving)
    qt.QTimer.singleShot(0, _start)


def is_checking() -> bool:
    return bool(_noted or _running)


def is_pending(node: Any) -> bool:
    return node in _noted or node in _running


def is_damaged(node: Any) -> bool:
    """As far as is known by now."""
    return bool(node.GetAttribute(_DAMAGE))


def check_undamaged(node: Any) -> None:
    """Refuse a volume or segmentation that came from a damaged file. It waits if that file is still being checked."""
    wait_for(node)
    if cause := node.GetAttribute(_DAMAGE):
        text = _("{name} cannot be used. {cause} Editing or saving does not mend it: load a sound copy.")
        raise InputError(text.format(name=node.GetName(), cause=cause))


def wait_for(node: Any) -> None:
    """Wait until the node has its verdict, if its file is being checked."""
    if node in _noted:
        _start()
    if node in _running:
        if cause := _running.pop(node).result():
            node.SetAttribute(_DAMAGE, cause)
        for observer in on_verdict:
            observer()


def _start() -> None:
    if _noted:
        begun = {node: _reader.submit(_damage, path) for node, path in _noted.items()}
        _noted.clear()
        _running.update(begun)
        Job(lambda _job: wait(begun.values()), lambda _done: _collect(begun), reraise)


def _collect(begun: dict[Any, Future[str | None]]) -> None:
    for node in begun:
        wait_for(node)
    for observer in tuple(observers):
        observer()


def _damage(path: Path) -> str | None:
    """What is wrong with a file. One that is gone, or is being written over, says nothing of what Slicer read."""
    with suppress(OSError):
        written = path.stat().st_mtime_ns
        try:
            check_voxels(path)
        except InputError as error:
            return str(error) if path.stat().st_mtime_ns == written else None
    return None
