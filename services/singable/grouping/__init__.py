"""Sorts a catalogue into works: finds each song's neighbours, aligns them, and merges groups."""

from singable.grouping.links import Link, Linker, LinkModel
from singable.grouping.neighbours import SongVectors, song_vector
from singable.grouping.results import Group, proposals
from singable.grouping.rounds import Clusterer, Job, Runner

__all__ = [
    "Clusterer",
    "Group",
    "Job",
    "Link",
    "LinkModel",
    "Linker",
    "Runner",
    "SongVectors",
    "proposals",
    "song_vector",
]
