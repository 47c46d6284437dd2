"""The engine's side of the review queue: queries go in, and come back to be searched again."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any, TypeVar

from singable.audio import Recording
from singable.audio.mp3 import encode_mp3
from singable.catalogue.keys import work_name
from singable.engine.answers import Identification
from singable.engine.choice import Use
from singable.engine.queries import Query, prepare
from singable.engine.runtime import Runtime
from singable.engine.searching import RECORDED_OPTIONS, LiveCatalogue
from singable.errors import (
    LimitExceededError,
    ModelUnavailableError,
    SingableError,
    UnknownFieldError,
)
from singable.lyrics import Line, Lyrics
from singable.matching import SearchOptions
from singable.matching.results import Verdict
from singable.progress import Progress
from singable.review.conflicts import Matches, conflict_with
from singable.review.queue import ReviewQueue
from singable.review.records import (
    PENDING,
    UNMATCHED,
    Choice,
    Decision,
    Item,
    ItemNotFoundError,
    Upload,
    WithdrawnError,
)
from singable.signals import parse_signals
from singable.sources import Extra, Failure, Source
from singable.stages import stage

log = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")

WORKS_CHECKED = 20  # For each item that a takedown searches again.
_KEPT_OF_ANSWER = (
    *("sha256", "heard_seconds", "audio_seconds"),
    *("answered_at", "version", "calibration", "options"),
)


def queue_of(runtime: Runtime) -> ReviewQueue:
    return ReviewQueue(runtime.catalogue().database)


def decision_on(runtime: Runtime, query: Query) -> Decision | None:
    """The decision that stands on this same upload, under its own id or another."""
    found = queue_of(runtime).decision_on(query.id, query.queue_sha256, query.is_stored)
    return _as_shown(runtime, found)


def enqueue(
    runtime: Runtime, query: Query, result: Identification, *, everything: bool, keep_audio: bool
) -> str | None:
    """Queues a `review` verdict, or any if `everything`. Returns the item's id, if it is queued.

    A query that was queued before gets the new answer. One that was decided under another id is
    queued only if the answer goes against that decision, which `result` must have. One that
    matched nothing is kept aside.
    """
    queue, source, sha256 = queue_of(runtime), query.source, query.queue_sha256
    matches = _summaries(result)
    if not (everything or queue.has(query.id, sha256)):
        decision = result.decision
        if decision and decision.decision != Choice.UNSURE:
            is_wanted = bool(conflict_with(decision, matches))
        else:
            is_wanted = result.verdict in (Verdict.REVIEW, Verdict.NO_MATCH)
        if not is_wanted:
            return None
    lines = None if query.is_stored else list(map(asdict, query.lyrics.lines))
    unmatched, mp3 = _is_unmatched(result) and not everything, None
    # Most uploads match nothing, and their audio and tunes would soon be most of the catalogue.
    is_for_review = not unmatched or any(
        item.sha256 == sha256 and item.state != UNMATCHED for item in queue.items(query=query.id)
    )
    if keep_audio and is_for_review and isinstance(source, Source) and source.audio:
        samples = (query.recording or Recording(source.audio, runtime.settings.limits)).samples
        with stage("store"):
            mp3 = encode_mp3(samples)
    upload = _upload(query, result, sha256)
    tune = query.tune if is_for_review and not query.is_stored else None
    with stage("store"):
        item_id = queue.put(
            upload,
            matches,
            lines,
            mp3,
            tune=tune,
            screening=_screening(result),
            unmatched=unmatched,
        )
    return item_id if is_for_review else None


def rescreen(
    runtime: Runtime, search: Callable[..., Identification], *, waiting: bool
) -> Iterator[Identification | Failure]:
    """Searches again for each upload that is due, from its stored lines, and stores the answer.

    Each is searched with the options that it had. `search` is `Engine.search`.
    """
    queue = queue_of(runtime)
    if not (due := queue.due(waiting=waiting)):
        return
    with runtime.progress.task("Screening uploads again", len(due)) as report:
        for done, item_id in enumerate(due, start=1):
            with suppress(ItemNotFoundError, WithdrawnError):  # It has gone meanwhile.
                item = queue.get(item_id)
                try:
                    yield from _screened_again(runtime, search, item)
                except (LimitExceededError, UnknownFieldError) as error:  # Of its own options.
                    yield Failure(item.query, error)
            report(done)


def add_delivery(
    delivery: Iterable[T],
    store: Callable[[Iterable[T]], Iterable[R]],
    rescreen: Callable[..., Iterable[Identification | Failure]],
    progress: Progress,
    *,
    dry_run: bool,
) -> Iterator[R]:
    """The results of storing a delivery. After the last, the waiting uploads are screened again.

    They are not if `store` is a `dry_run`, or if the delivery is an export with its own queue,
    which is restored as it was.
    """
    has_queue = False

    def watched() -> Iterator[T]:
        nonlocal has_queue
        for item in delivery:
            has_queue |= isinstance(item, Extra) and item.kind == "review"
            yield item

    with progress.task("Checking songs" if dry_run else "Adding songs") as report:
        for done, result in enumerate(store(watched()), start=1):
            yield result
            report(done)
    if not (dry_run or has_queue):
        rescreen_waiting(rescreen)


def rescreen_waiting(rescreen: Callable[..., Iterable[Identification | Failure]]) -> None:
    """Screens the waiting uploads again. A failure is only a warning: the songs are stored."""
    try:
        if count := sum(isinstance(one, Identification) for one in rescreen(waiting=True)):
            log.info("Uploads in the review queue that were screened again: %d", count)
    except SingableError as error:
        log.warning("The review queue keeps its candidates until `singable rescreen`: %s", error)


def queued_query(runtime: Runtime, item: Item) -> Query:
    """The query that an item was made from. Raises `WithdrawnError` if its words are gone."""
    signals = parse_signals((item.screening or {}).get("options", {}).get("signals"))
    if not item.stored and (lines := queue_of(runtime).lines(item.id)) is not None:
        source = Source(item.query, title=item.title, artist=item.artist, fields=item.fields)
        lyrics = Lyrics(tuple(Line(**line) for line in lines), item.language, item.heard_by)
        return Query(source, lyrics, signals=signals, tune=queue_of(runtime).tune(item.id))
    song = runtime.catalogue().get(item.query) if item.stored else None
    use: Use | None = "audio" if item.heard_by else "lyrics" if song and song.lyrics else None
    if song and (song.transcript or not item.heard_by):
        query = prepare(runtime, song, use, signals=signals)
        if query.queue_sha256 == item.sha256:
            return query
    raise WithdrawnError(f"the words of {item.query} went with a song that was removed or replaced")


def unscreened_versions(
    runtime: Runtime, live: LiveCatalogue, works: dict[str, str | None]
) -> list[str]:
    """The ids of items that are versions of songs (ids and their works) but were queued first.

    Their candidates cannot show it, and a translation quotes no line, so they are searched again.
    """
    items, found = list(queue_of(runtime).unscreened(list(works))), []
    labels = set(map(work_name, works, works.values()))
    with runtime.progress.task("Checking the review queue", len(items)) as report:
        for done, item in enumerate(items):
            try:
                answer = live.search(queued_query(runtime, item), SearchOptions(top=WORKS_CHECKED))
            except WithdrawnError:
                continue
            except ModelUnavailableError as error:  # A takedown cannot wait for the models.
                left = ", ".join(one.id for one in items[done:])
                log.warning(
                    "These queued items could not be checked for translations (%s). "
                    "`singable review drop` deletes them: %s",
                    error,
                    left,
                )
                break
            versions = (one for one in answer.matches if one.verdict is not Verdict.NO_MATCH)
            if any(work_name(one.id, one.work) in labels for one in versions):
                found.append(item.id)
            report(done + 1)
    return found


def _screened_again(
    runtime: Runtime, search: Callable[..., Identification], item: Item
) -> Iterator[Identification]:
    """The item's new answer, unless a reviewer has taken it meanwhile."""
    query, last = queued_query(runtime, item), item.screening or {}
    asked = last.get("options", {})
    answer = search(query, **{name: asked[name] for name in RECORDED_OPTIONS if name in asked})
    answer = replace(
        answer,
        sha256=last.get("sha256", item.sha256),
        heard_seconds=last.get("heard_seconds"),
        audio_seconds=last.get("audio_seconds"),
        options={
            **answer.options,
            "quick": asked.get("quick", False),
            "language": asked.get("language"),
        },
    )
    upload, unmatched = _upload(query, answer, item.sha256), _is_unmatched(answer)
    with stage("store"):
        queue = queue_of(runtime)
        renewed = queue.renew(upload, _summaries(answer), _screening(answer), unmatched=unmatched)
    if renewed:
        decision = _as_shown(runtime, queue.decision_on(item.query, item.sha256, item.stored))
        yield replace(answer, decision=decision, item=item.id if renewed.state == PENDING else None)


def _as_shown(runtime: Runtime, decision: Decision | None) -> Decision | None:
    """The decision for an answer. Where lyrics are withheld, so is a note that may have them."""
    return (
        replace(decision, note=None) if decision and runtime.settings.withhold_lyrics else decision
    )


def _is_unmatched(result: Identification) -> bool:
    return result.verdict in (Verdict.NO_MATCH, Verdict.NO_LYRICS)


def _upload(query: Query, result: Identification, sha256: str) -> Upload:
    return Upload(
        query=query.id,
        sha256=sha256,
        stored=query.is_stored,
        title=query.source.title,
        artist=query.source.artist,
        fields=dict(query.source.fields),
        language=query.lyrics.language,
        heard_by=query.lyrics.heard_by,
        verdict=result.verdict.value,
        reason=result.reason.value,
        fingerprint=result.fingerprint,
        revision=result.revision,
    )


def _summaries(result: Identification) -> Matches:
    """The candidates without their lines, whose words a takedown would have to find here."""
    return [
        {name: value for name, value in asdict(match).items() if name != "lines"}
        for match in result.matches
    ]


def _screening(result: Identification) -> dict[str, Any]:
    """What an item keeps of its answer for a dispute, besides its own columns."""
    return {name: getattr(result, name) for name in _KEPT_OF_ANSWER}
