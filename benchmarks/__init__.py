"""Singable's benchmarks. Run one from the repository's root, with `python -m`."""
