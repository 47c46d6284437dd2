"""The songs in users' files, folders and manifests."""

from singable.sources.accompanying import accompanying_lyrics
from singable.sources.model import Failure, Source
from singable.sources.reading import read_sources

__all__ = ["Failure", "Source", "accompanying_lyrics", "read_sources"]
