"""Moved."""

from singable.lyrics.decoding import check_encoding

__all__ = ["check_encoding"]
