"""Moved."""

from singable.sources.s3 import open_output as saved

__all__ = ["saved"]
