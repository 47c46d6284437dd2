"""Singable tells which song a recording is a version of, from its words.

    Engine.open("catalogue").identify("song.mp3").verdict

The names in `__all__` are the whole public API. Each is imported when it is first used, so that
the command can handle Ctrl-C before the slow imports begin.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Added",
    "Block",
    "Comparison",
    "Decision",
    "Engine",
    "Explanation",
    "Failure",
    "Group",
    "Identification",
    "Line",
    "Lyrics",
    "Match",
    "Planned",
    "Progress",
    "Query",
    "Relation",
    "Removal",
    "Report",
    "SingableError",
    "Song",
    "Source",
    "Verdict",
    "write_answers",
]

if TYPE_CHECKING:
    from singable.analysis import Report
    from singable.annotation import Explanation
    from singable.catalogue import Block, Song
    from singable.engine import (
        Added,
        Engine,
        Identification,
        Planned,
        Query,
        Removal,
        write_answers,
    )
    from singable.errors import SingableError
    from singable.grouping.results import Group
    from singable.lyrics import Line, Lyrics
    from singable.matching.results import Comparison, Match, Relation, Verdict
    from singable.progress import Progress
    from singable.review.records import Decision
    from singable.sources import Failure, Source
else:
    _NAMES_BY_MODULE = {
        "analysis": ["Report"],
        "annotation": ["Explanation"],
        "catalogue": ["Block", "Song"],
        "engine": [
            "Added",
            "Engine",
            "Identification",
            "Planned",
            "Query",
            "Removal",
            "write_answers",
        ],
        "errors": ["SingableError"],
        "grouping.results": ["Group"],
        "lyrics": ["Line", "Lyrics"],
        "matching.results": ["Comparison", "Match", "Relation", "Verdict"],
        "progress": ["Progress"],
        "review.records": ["Decision"],
        "sources": ["Failure", "Source"],
    }

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
