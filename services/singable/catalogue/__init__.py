"""The catalogue: songs' text as the record, and their vectors keyed by fingerprint."""

from singable.catalogue.blocks import Block
from singable.catalogue.mean_vectors import Filter
from singable.catalogue.records import EncodedLyrics, Song, State, StoredTranscript
from singable.catalogue.store import Catalogue

__all__ = ["Block", "Catalogue", "EncodedLyrics", "Filter", "Song", "State", "StoredTranscript"]
