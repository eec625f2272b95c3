"""Long work on a thread of its own, while Slicer stays usable."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, ClassVar, Protocol

import qt

from lungcad.progress import Progress
from LungCADCoreLib import application

_TURN_S = 0.02
"""How long the main thread gives way to a job: about one frame of the screen."""


class Cancelled(Exception):
    """Unwinds the work of a cancelled job."""


class Worker(Protocol):
    """What long work is handed, to reach the main thread."""

    def progress(self, done: int, total: int) -> None: ...

    def post(self, call: Callable[[], None]) -> None: ...


Task = Callable[[Worker], Any]


class Foreground:
    """The worker of a script that runs a task on the main thread itself."""

    def progress(self, done: int, total: int) -> None:
        """Nobody is watching."""

    def post(self, call: Callable[[], None]) -> None:
        call()


def reraise(error: Exception) -> None:
    """The `on_error` of work that only a fault of ours can stop. That belongs in Slicer's log."""
    raise error


class Job:
    """Runs `work(job)` at once. The work must not touch MRML or Qt; every callback runs on the main thread.

    Exactly one of `on_done` and `on_error` is called, unless the job is cancelled: after that, nothing is.
    """

    alive: ClassVar[set["Job"]] = set()
    """The jobs whose threads have not ended. A cancelled one still needs its turns to unwind."""

    def __init__(
        self,
        work: Callable[["Job"], Any],
        on_done: Callable[[Any], None],
        on_error: Callable[[Exception], None],
        on_progress: Progress | None = None,
    ) -> None:
        self.running = True
        self._on_done, self._on_error, self._on_progress = on_done, on_error, on_progress
        self._calls: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, args=(work,), name="LungCAD", daemon=True)
        Job.alive.add(self)
        _timer().start(0)
        self._thread.start()

    def progress(self, done: int, total: int) -> None:
        """For the work to call, or to hand to the library. It raises once the job is cancelled."""
        self.post(partial(self._on_progress, done, total) if self._on_progress else lambda: None)

    def post(self, call: Callable[[], None]) -> None:
        """For the work to have something run on the main thread, in order. It raises once the job is cancelled."""
        if not self.running:
            raise Cancelled
        self._calls.put(call)

    def cancel(self) -> None:
        self.running = False

    def wait(self) -> None:
        """Keep the application's events going until the thread has ended. For scripts and tests."""
        while self in Job.alive:
            self._take_turn()
            application.process_events()

    def _run(self, work: Callable[["Job"], Any]) -> None:
        try:
            outcome = partial(self._finish, self._on_done, work(self))
        except Exception as error:
            outcome = partial(self._finish, self._on_error, error)
        with suppress(Cancelled):
            self.post(outcome)

    def _finish(self, callback: Callable[[Any], None], outcome: Any) -> None:
        self.running = False
        callback(outcome)

    def _take_turn(self) -> None:
        # PythonQt holds the interpreter lock while its event loop idles. Waiting here is what lets the thread run.
        self._thread.join(_TURN_S)
        if not self._thread.is_alive():
            Job.alive.discard(self)
        for _ in range(self._calls.qsize()):
            if not self.running or self._calls.empty():
                break
            try:
                self._calls.get()()
            except Exception as error:
                self._finish(self._on_error, error)


@cache
def _timer() -> Any:
    """One timer for all jobs. A job's own could be collected while Qt is still delivering its signal."""
    timer = qt.QTimer()
    timer.connect("timeout()", _give_turns)
    return timer


def _give_turns() -> None:
    if not Job.alive:
        _timer().stop()
    for job in tuple(Job.alive):
        job._take_turn()
