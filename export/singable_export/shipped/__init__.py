"""Recipes that make the shipped weights from the evaluation data. Run them with `python -m`."""
