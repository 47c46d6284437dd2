"""Explain a lyric line in plain words, after Sterckx et al., "Break it Down for Me" (2017)."""

from singable.annotation.model import Explanation

__all__ = ["Explanation"]
