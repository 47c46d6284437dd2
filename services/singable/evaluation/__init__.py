"""Measure Singable on labelled data, and fit its verdicts to such data."""
