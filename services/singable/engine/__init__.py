"""The one place where models, catalogue, listening and matching meet. `Engine` is its door."""

from singable.engine.adding import Added
from singable.engine.answers import Identification
from singable.engine.api import Engine
from singable.engine.choice import Use, missing_words, words_of_query, words_to_store
from singable.engine.failures import attempt
from singable.engine.queries import Query
from singable.engine.reindexing import SONGS_PER_BATCH
from singable.engine.searching import Snapshot

__all__ = [
    "SONGS_PER_BATCH",
    "Added",
    "Engine",
    "Identification",
    "Query",
    "Snapshot",
    "Use",
    "attempt",
    "missing_words",
    "words_of_query",
    "words_to_store",
]
