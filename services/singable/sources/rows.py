"""Moved."""

from singable.sources.model import printable
from singable.sources.validation import given_language

__all__ = ["given_language", "printable"]
