"""A cohort's work that dies as a crashing reader would. Workers must be able to import it."""

import os

from lungcad.cohort.work import run_job


def run_or_die(job):
    """The case "fatal" always ends its worker, and the case "unlucky" does so once."""
    tried = job.folder.with_suffix(".tried")
    if job.entry.id == "fatal" or (job.entry.id == "unlucky" and not tried.exists()):
        tried.touch()
        os._exit(139)
    return run_job(job)
