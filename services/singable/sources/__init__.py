"""The songs in users' files, folders and manifests, and the export format that gives them back."""

from singable.sources.columns import check_columns
from singable.sources.delivery import read_delivery
from singable.sources.exports import write_export
from singable.sources.model import Extra, Failure, Source
from singable.sources.reading import read_sources
from singable.sources.s3 import open_output
from singable.sources.sidecars import sidecar_lyrics, with_sidecar
from singable.sources.validation import given_language, normalise_id, validate

__all__ = [
    "Extra",
    "Failure",
    "Source",
    "check_columns",
    "given_language",
    "normalise_id",
    "open_output",
    "read_delivery",
    "read_sources",
    "sidecar_lyrics",
    "validate",
    "with_sidecar",
    "write_export",
]
