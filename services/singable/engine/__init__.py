"""The one place where models, catalogue, listening and matching meet. `Engine` is its door."""

from singable.engine.adding import Added, Planned
from singable.engine.answers import Identification
from singable.engine.api import Engine
from singable.engine.choice import Use, gives_tune, missing_words, words_of_query, words_to_store
from singable.engine.failures import attempt
from singable.engine.info import installed_version
from singable.engine.queries import Query
from singable.engine.reindexing import SONGS_PER_BATCH
from singable.engine.removing import Removal
from singable.engine.reports import (
    answer_file,
    is_spreadsheet,
    json_line,
    values_of,
    write_answers,
    write_json,
)
from singable.engine.reviewing import add_delivery, rescreen_waiting
from singable.engine.searching import Snapshot

__all__ = [
    "SONGS_PER_BATCH",
    "Added",
    "Engine",
    "Identification",
    "Planned",
    "Query",
    "Removal",
    "Snapshot",
    "Use",
    "add_delivery",
    "answer_file",
    "attempt",
    "gives_tune",
    "installed_version",
    "is_spreadsheet",
    "json_line",
    "missing_words",
    "rescreen_waiting",
    "values_of",
    "words_of_query",
    "words_to_store",
    "write_answers",
    "write_json",
]
