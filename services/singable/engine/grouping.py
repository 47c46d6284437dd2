"""Sort the catalogue into works, from its stored vectors. Nothing is encoded or written."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from singable.catalogue import State
from singable.engine.indexing import active_encoder
from singable.engine.runtime import Runtime
from singable.engine.searching import scoring_of
from singable.errors import CatalogueChangedError
from singable.grouping.links import Link, Scales, Weigher
from singable.grouping.neighbours import Outlines, outline
from singable.grouping.results import Group, proposals
from singable.grouping.rounds import Runner, Sorter, Step
from singable.matching.rerank import Reranker
from singable.matching.statistics import rarity_of

log = logging.getLogger(__name__)


def group_catalogue(
    runtime: Runtime, runner: Callable[[Scales], Runner] | None = None
) -> Iterator[Group]:
    """`runner` makes the way to do the aligning elsewhere."""
    catalogue, encoder = runtime.catalogue(), active_encoder(runtime)
    state = catalogue.state()
    works: dict[str, str] = {}  # Only to be shown.
    ids, wordless, outlines = _outlines(runtime, state, works)
    scoring, statistics = scoring_of(runtime, encoder, catalogue), encoder.statistics
    calibrated = scoring.calibration.fingerprint == encoder.fingerprint
    if not statistics:
        log.warning("These models have no statistics, so only all but identical texts are grouped")
    elif not calibrated:
        log.warning("This fingerprint is not calibrated: see `singable calibrate`")
    reranker, trusted = Reranker(scoring.weights, rarity_of(statistics)), statistics is not None
    scales = Scales(reranker, scoring.calibration, encoder.fingerprint, len(ids), trusted)

    def here(step: Step[Any], batches: Sequence[list[Any]]) -> Iterable[list[Link]]:
        return (step(Weigher(catalogue, scales), batch) for batch in batches)

    run = runner(scales) if runner else here
    sorting = Sorter(ids, outlines, run, runtime.progress, runtime.settings.threads).sort()
    if catalogue.state().fingerprint != encoder.fingerprint:
        raise CatalogueChangedError(f"{catalogue.location} was reindexed meanwhile: run this again")
    return proposals(sorting, sorted(ids + wordless), works, calibrated)


def _outlines(
    runtime: Runtime, state: State, works: dict[str, str]
) -> tuple[list[str], list[str], Outlines]:
    """Ids with lines, ids without, and outlines: by id, whatever the order of the writes."""
    catalogue = runtime.catalogue()
    ids, wordless, values = [], [], bytearray()
    with runtime.progress.task("Reading the catalogue", catalogue.count()) as report:
        for page in catalogue.journal.written(0, state):
            for (song, _), work, lyrics in page:
                if work:
                    works[song] = work
                if len(lyrics.traits):
                    ids.append(song)
                    values += outline(lyrics).astype(np.float16).tobytes()
                else:
                    wordless.append(song)
            report(len(ids))
    order = sorted(range(len(ids)), key=ids.__getitem__)
    outlines = np.frombuffer(values, dtype=np.float16).reshape(len(ids), -1 if ids else 0)
    return [ids[row] for row in order], wordless, outlines[order]
