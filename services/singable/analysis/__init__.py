"""Two songs laid side by side for a person: pairs, passages, form, and a translation's faults."""

from singable.analysis.reporting import Subject, analyse
from singable.analysis.results import Report

__all__ = ["Report", "Subject", "analyse"]
