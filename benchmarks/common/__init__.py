"""Data sets, caches and timing that several benchmarks use."""
