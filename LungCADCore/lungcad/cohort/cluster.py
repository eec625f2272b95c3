"""Jobs on an existing Dask cluster, whose workers see the same files under the same paths."""

import logging
from collections.abc import Sequence
from concurrent.futures import CancelledError
from importlib import import_module
from uuid import uuid4

from lungcad.cohort.job import Job, Outcome
from lungcad.cohort.local import CRASHED, Outcomes, Work
from lungcad.cohort.work import described
from lungcad.errors import InputError

_CONNECT_S = 15
"""Half of Dask's own wait, so that a mistyped address is told soon."""


def run_on_cluster(work: Work, jobs: Sequence[Job], address: str) -> Outcomes:
    """Run the jobs through the scheduler at `address`, which itself reruns those of a worker that is lost."""
    try:
        from distributed import Client, KilledWorker, as_completed
        from distributed.utils import silence_logging_cmgr
    except ImportError as error:
        raise InputError('--scheduler needs Dask. Install it with: pip install "lungcad[cluster]"') from error
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error

    # Dask logs tracebacks for what we put into words ourselves.
    with silence_logging_cmgr(logging.CRITICAL), client:
        try:
            client.run_on_scheduler(import_module, "lungcad.cohort.work")
        except ImportError as error:
            raise InputError(
                f"The scheduler at {address} cannot import LungCAD ({error}). Dask's scheduler unpacks every job, "
                "so it needs LungCAD as the workers do."
            ) from error
        # Dask blames every task that a dying worker held, so each suspect is then tried alone.
        rounds = [list(jobs)]
        for batch in rounds:
            pending = {client.submit(work, job, key=f"lungcad-{uuid4().hex}"): job for job in batch}
            for future in as_completed(list(pending), loop=client.loop):
                job = pending.pop(future)
                try:
                    outcome = future.result()
                except KilledWorker:
                    if len(batch) > 1:
                        rounds.append([job])
                        continue
                    outcome = CRASHED
                except CancelledError as error:
                    raise InputError(f"The scheduler at {address} was lost. Run again to go on.") from error
                except Exception as error:  # Such as a worker without LungCAD.
                    outcome = Outcome.failed(f"The cluster did not run it ({described(error)}).")
                yield job, outcome
