"""A CT's lungs, lobes and airways: found once in the background, kept with the scene, and shared by both modules."""

import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import numpy as np
import SimpleITK as sitk
import slicer

from lungcad import records
from lungcad.errors import InputError
from lungcad.lungs import lung_labels
from lungcad.lungs.analysis import correct_fissure, find_anatomy
from lungcad.lungs.anatomy import Anatomy
from lungcad.lungs.fissure import FissureName
from lungcad.progress import Progress
from lungcad.scan import Point
from LungCADCoreLib.jobs import Job, Worker
from LungCADCoreLib.stamp import fingerprint
from LungCADCoreLib.state import CT, VolumeState, remove_node
from LungCADCoreLib.volumes import scan_of

MODULE = "LungCADAnatomy"
_ANATOMY, _ABOUT = "Anatomy", "About"
_WAIT_S = 0.05
"""How soon a job that waits for the anatomy notices that it was cancelled."""

observers: list[Callable[[], None]] = []
"""Called on the main thread whenever a search begins or ends."""


@dataclass
class _Search:
    """The latest work on one CT's anatomy. It stays after it has failed, so that it is not tried again unasked."""

    volume: Any
    of: Any
    """`_identity` when it began."""
    clicks: dict[FissureName, Sequence[Point]]
    outcome: Future[Anatomy] = field(default_factory=Future)
    job: Job | None = None
    error: Exception | None = None
    lungs_alone: Anatomy | None = None

    @property
    def running(self) -> bool:
        return self.job is not None and self.job.running


_search: _Search | None = None


def anatomy_of(volume: Any) -> Anatomy | None:
    """The CT's anatomy, or None while there is none. It never waits, and gives one object until that changes."""
    node = _current_node(volume)
    return _decoded(node, node.GetMTime()) if node else None


def with_lungs(volume: Any) -> Anatomy | None:
    """`anatomy_of`, or while that is being found, one that holds just the lungs as soon as they are known."""
    search = _search_of(volume)
    return anatomy_of(volume) or (search.lungs_alone if search else None)


def stamp(volume: Any, part: str) -> int | None:
    """A number that changes with the CT's "lungs" or its "lobes", and survives saving."""
    return VolumeState(MODULE, volume).get(_ABOUT)[part] if _current_node(volume) else None


def stamps(anatomy: Anatomy) -> dict[str, int]:
    """What `stamp` gives while this is the CT's anatomy."""
    return {"lungs": zlib.crc32(anatomy.lungs.data), "lobes": zlib.crc32(anatomy.lobes.data)}


def is_readers(anatomy: Anatomy) -> bool:
    """Whether the reader has brought or corrected it."""
    return anatomy.source != "automatic" or any(fissure.clicks for fissure in anatomy.fissures)


def is_working(volume: Any) -> bool:
    search = _search_of(volume)
    return search is not None and search.running


def failure(volume: Any) -> Exception | None:
    """Why the last search, correction or import gave nothing."""
    search = _search_of(volume)
    return search.error if search else None


def find_soon(volume: Any) -> None:
    """Start the search, unless it is done, under way, or has failed."""
    if anatomy_of(volume) is None and not (is_working(volume) or failure(volume)):
        find_again(volume)


def find_again(volume: Any, labels: Callable[[], sitk.Image] | None = None) -> None:
    """Replace the anatomy. `labels` is called in the background, and gives the user's own lungs or lobes."""
    scan = scan_of(volume)

    def work(search: _Search, progress: Progress) -> Anatomy:
        if labels:
            return find_anatomy(scan, labels=labels(), progress=progress)
        lungs, nothing = lung_labels(scan), np.broadcast_to(np.False_, scan.grid.shape)
        search.lungs_alone = Anatomy(scan.grid, *Anatomy.packed(lungs, nothing.view(np.uint8), nothing, nothing), ())
        return find_anatomy(scan, lungs=lungs, progress=progress)

    _start(volume, work, {})


def clicks_on(volume: Any, name: FissureName) -> list[Point]:
    """The reader's points on a fissure, with those that it is still being moved to."""
    search, anatomy = _search_of(volume), anatomy_of(volume)
    if search and search.running and name in search.clicks:
        return list(search.clicks[name])
    fissures = anatomy.fissures if anatomy else ()
    return [point for fissure in fissures if fissure.name == name for point in fissure.clicks]


def correct(volume: Any, name: FissureName, points: Sequence[Point]) -> None:
    """Move a fissure onto these LPS points, in the background. They replace its earlier ones."""
    scan, before, search = scan_of(volume), anatomy_of(volume), _search_of(volume)
    assert before is not None
    clicks = {**(search.clicks if search and search.running else {}), name: points}

    def work(_search: _Search, progress: Progress) -> Anatomy:
        anatomy = before
        for done, (fissure, own) in enumerate(clicks.items()):
            progress(done, len(clicks))
            anatomy = correct_fissure(scan, anatomy, fissure, own)
        return anatomy

    _start(volume, work, clicks)


def anatomy_task(volume: Any) -> Callable[[Worker], Anatomy]:
    """Work for a job that needs the anatomy. It waits for a search or a correction, and raises if there is none."""
    scan, known = scan_of(volume), anatomy_of(volume)
    if known is None and not is_working(volume):
        find_again(volume)
    search, was_working = _search_of(volume), is_working(volume)

    def work(worker: Worker) -> Anatomy:
        if search is None or search.job is None or (known is not None and not was_working):
            assert known is not None
            return known
        while search.running and not wait([search.outcome], _WAIT_S).done:
            worker.progress(0, 0)
        if not search.outcome.done():  # another CT has taken the search's place
            return known or find_anatomy(scan, progress=worker.progress)
        worker.post(search.job.wait)  # so that the anatomy is in the scene before anything that was made from it
        return known if known and search.outcome.exception() else search.outcome.result()

    return work


def tidy() -> None:
    """Drop what belongs to deleted CTs."""
    if _search and not slicer.mrmlScene.IsNodePresent(_search.volume):
        stop()
    for node in VolumeState.nodes(MODULE):
        if node.GetNodeReference(CT) is None:
            remove_node(node)


def stop() -> None:
    """Cancel the search, and let go of the memory of decoded anatomies."""
    global _search
    if _search and _search.job:
        _search.job.cancel()
    _search = None
    _decoded.cache_clear()


def _identity(volume: Any) -> Any:
    """Fissures are kept in millimetres, so a shifted CT counts as another."""
    return [fingerprint(volume), np.round(volume.GetOrigin(), 2).tolist()]


def _current_node(volume: Any) -> Any:
    """The node that holds the anatomy of the CT as it now is. A damaged one counts as none, and is found again."""
    if volume is None:
        return None
    state = VolumeState(MODULE, volume)
    try:
        return state.node if state.get(_ABOUT, {}).get("of") == _identity(volume) else None
    except InputError:
        return None


@lru_cache(maxsize=2)
def _decoded(node: Any, _modified: int) -> Anatomy | None:
    try:
        return records.loads(Anatomy, node.GetParameter(_ANATOMY))
    except InputError:
        return None


def _search_of(volume: Any) -> _Search | None:
    return _search if _search and _search.volume is volume and _search.of == _identity(volume) else None


def _start(
    volume: Any, find: Callable[[_Search, Progress], Anatomy], clicks: dict[FissureName, Sequence[Point]]
) -> None:
    """Only one search runs at a time, since each needs several times its scan's memory."""
    global _search
    if _search and _search.job:
        _search.job.cancel()
    search = _search = _Search(volume, _identity(volume), clicks)

    def work(job: Job) -> tuple[str, dict[str, Any]]:
        try:
            anatomy = find(search, job.progress)
        except Exception as error:
            if job.running:
                search.outcome.set_exception(error)
            raise
        search.outcome.set_result(anatomy)
        return records.dumps(anatomy), {"of": search.of, **stamps(anatomy)}

    search.job = Job(work, partial(_keep, search), partial(_fail, search))
    _tell()


def _keep(search: _Search, found: tuple[str, dict[str, Any]]) -> None:
    global _search
    _search = None
    if slicer.mrmlScene.IsNodePresent(search.volume):
        state = VolumeState(MODULE, search.volume)
        state.node.SetParameter(_ANATOMY, found[0])
        state.set(_ABOUT, found[1])
    _tell()


def _fail(search: _Search, error: Exception) -> None:
    search.error = error
    _tell()
    if not isinstance(error, InputError | OSError | MemoryError):
        raise error  # a fault of ours belongs in Slicer's log


def _tell() -> None:
    for observer in tuple(observers):
        observer()
