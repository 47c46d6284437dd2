"""Reports on two songs side by side: paired lines, passages, form, and a translation's faults."""

from singable.analysis.report import Subject, analyse
from singable.analysis.results import Report
from singable.analysis.withholding import withheld

__all__ = ["Report", "Subject", "analyse", "withheld"]
