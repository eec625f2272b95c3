"""Every file of an analysis, written into a folder whole or not at all."""

from lungcad.export.folders import Exported, export_nodules, export_parenchyma
from lungcad.export.results import read_results
from lungcad.export.wording import report_text

__all__ = ["Exported", "export_nodules", "export_parenchyma", "read_results", "report_text"]
