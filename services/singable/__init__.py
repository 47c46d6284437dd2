"""Singable tells which song a recording is a version of, from its words.

    Engine.open("catalogue").identify("song.mp3").verdict

The names in `__all__` are the whole public API.
"""

from singable.analysis import Report
from singable.annotation import Explanation
from singable.catalogue import Song
from singable.engine import Added, Engine
from singable.errors import SingableError
from singable.grouping.results import Group
from singable.lyrics import Line, Lyrics
from singable.matching.results import Comparison, Identification, Match, Relation, Verdict
from singable.progress import Progress
from singable.sources import Failure, Source

__all__ = [
    "Added",
    "Comparison",
    "Engine",
    "Explanation",
    "Failure",
    "Group",
    "Identification",
    "Line",
    "Lyrics",
    "Match",
    "Progress",
    "Relation",
    "Report",
    "SingableError",
    "Song",
    "Source",
    "Verdict",
]
