"""Reports: each is one HTML page that needs no other file, no script and no network."""

from focuslock.report.focus import write_focus_report
from focuslock.report.score import write_score_report

__all__ = ["write_focus_report", "write_score_report"]
