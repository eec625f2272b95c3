"""Either analysis over a table of scans: one folder for each case, one table of all, and safe to run again."""

from lungcad.cohort.run import Summary, run_cohort
from lungcad.cohort.settings import Settings

__all__ = ["Settings", "Summary", "run_cohort"]
