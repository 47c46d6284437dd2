"""The papers' experiments, rerun on the evaluation data."""
