"""One run over a cohort."""

import warnings
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from lungcad.cohort.cluster import run_on_cluster
from lungcad.cohort.folder import claim, forget_retired, remove_drafts, retire
from lungcad.cohort.job import Job, Outcome, Rows, fingerprint, finished
from lungcad.cohort.local import run_locally
from lungcad.cohort.names import folder_names
from lungcad.cohort.results import TABLE, write_tables
from lungcad.cohort.settings import Analysis, Settings, software_digest
from lungcad.cohort.table import Cohort, read_cohort
from lungcad.cohort.work import run_job
from lungcad.errors import InputError
from lungcad.nodule.score.model import SHIPPED_SCORES, load_score_model
from lungcad.parenchyma.model import SHIPPED_MODELS, load_model
from lungcad.progress import Progress, unwatched

_OWN_SETTINGS = {"nodule": ("context", "method", "find"), "parenchyma": ("stride", "allow_thick_slices", "harmonise")}
_NOT_RUN = Outcome([{"status": "not run"}])


@dataclass(frozen=True)
class Summary:
    """What a run over a cohort did, and where its table is."""

    analysis: Analysis
    table: Path
    rows: Rows
    """One for each scan, or for each nodule."""
    analysed: int
    """The cases that this run worked on."""
    reused: int
    """The cases that an earlier run had finished."""

    @property
    def problems(self) -> Rows:
        """The rows that lack a result."""
        return [row for row in self.rows if row["status"] in ("failed", "no outline", "not searched")]


def run_cohort(
    cohort: str | PathLike[str],
    out: str | PathLike[str],
    settings: Settings | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    notify: Callable[[str], None] = warnings.warn,
) -> Summary:
    """Analyse each case of a cohort table that `out` does not already hold, and write the table of all.

    Parameters
    ----------
    cohort, out
        The table's file, and the folder for the results.
    settings
        What is the same for every case.
    workers, scheduler
        The number of processes here (so a script needs the `if __name__ == "__main__"` guard), by default one a core.
        Or the address of a Dask cluster.
    overwrite
        Replace another cohort's results.
    progress
        Told how many of how many cases are done. Raise from it to stop.
    notify
        Told before the work starts which columns are not used. By default that is a Python warning.

    Returns
    -------
    The rows of the table of all. A bad scan is a row with its reason.

    Raises
    ------
    lungcad.files.ResultsExistError
        If `out` holds other results.
    InputError
        If the table or the settings would spoil the run. Nothing is written then.
    """
    path, out, settings = Path(cohort), Path(out).absolute(), _with_model_located(settings or Settings())
    listed = read_cohort(path, settings)
    _check(settings, listed.analysis)
    jobs = _jobs(listed, software_digest(settings.model), out)
    outcomes = {job.folder: outcome for job in jobs if (outcome := finished(job))}
    missing = [job for job in jobs if job.folder not in outcomes]
    claim(out, path, listed, jobs, outcomes, overwrite=overwrite)
    for note in listed.notes:
        notify(note)

    report = progress or unwatched
    running = run_on_cluster(run_job, missing, scheduler) if scheduler else run_locally(run_job, missing, workers)
    try:
        report(len(outcomes), len(jobs))
        with closing(running):
            for job, outcome in running:
                outcomes[job.folder] = outcome
                (forget_retired if outcome.has_files else retire)(job.folder)
                report(len(outcomes), len(jobs))
    finally:
        cases = [
            (entry, job.folder.name, outcomes.get(job.folder) or finished(job) or _NOT_RUN)
            for entry, job in zip(listed.entries, jobs, strict=True)
        ]
        rows = write_tables(out, cases, settings.keep)
    remove_drafts(out, jobs)
    return Summary(listed.analysis, out / TABLE, rows, len(missing), len(jobs) - len(missing))


def _jobs(cohort: Cohort, software: str, out: Path) -> list[Job]:
    prints = [fingerprint(entry.request, software, out) for entry in cohort.entries]
    names = folder_names([entry.id for entry in cohort.entries], prints, out)
    return [
        Job(entry.request, out / name, software, digest)
        for entry, name, digest in zip(cohort.entries, names, prints, strict=True)
    ]


def _with_model_located(settings: Settings) -> Settings:
    """A model's path must be the same for every worker."""
    if settings.model is None or settings.model in (*SHIPPED_SCORES, *SHIPPED_MODELS):
        return settings
    return replace(settings, model=str(Path(settings.model).absolute()))


def _check(settings: Settings, analysis: Analysis) -> None:
    """Refuse now what would fail every case."""
    for owner, names in _OWN_SETTINGS.items():
        for name in names:
            if owner != analysis and getattr(settings, name) != getattr(Settings(), name):
                raise InputError(
                    f"The setting {name.replace('_', '-')} belongs to the {owner} analysis, "
                    f"but this cohort gets the {analysis} analysis."
                )
    if settings.model is not None:
        (load_score_model if analysis == "nodule" else load_model)(settings.model)
