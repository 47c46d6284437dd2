"""`singable group`"""

from collections import Counter
from typing import Annotated

import typer

from singable.cli.backends import open_backend
from singable.cli.options import (
    BackendOptions,
    CatalogueOption,
    Json,
    RayAddress,
    RayOptions,
    Workers,
    named,
)
from singable.cli.output import optional_output, reporting, stream_table
from singable.engine import write_json
from singable.grouping import Group
from singable.sources.codes import normalise_value
from singable.terminal import notice

IDS_SHOWN = 8


def group(
    catalogue: CatalogueOption = None,
    singles: Annotated[
        bool, typer.Option("--singles", help="Also list the songs that are like no other.")
    ] = False,
    output: Annotated[
        str | None, named("FILE", "Write the --json lines here, or to s3://.")
    ] = None,
    manifest: Annotated[
        str | None, named("FILE", "Write a manifest that gives unlabelled songs their works.")
    ] = None,
    ray: RayAddress = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Propose which songs are versions of one work. Changes nothing."""
    counts, rows = Counter[str](), list[list[object]]()
    with (
        open_backend(BackendOptions(catalogue), RayOptions(ray, workers)) as backend,
        reporting(as_json, output) as reporter,
        optional_output(manifest) as proposals,
    ):
        for one in backend.group():
            works, size = _works(one), len(one.songs)
            counts.update(groups=size > 1, songs=size, alone=size == 1, mixed=len(works) > 1)
            if proposals and size > 1 and len(works) <= 1:
                work = works[0] if works else f"group:{one.group}"
                for song in one.songs:
                    if not song.work:
                        write_json(proposals, {"id": song.id, "work": work})
            if size > 1 or singles or one.kept_apart:
                reporter.result(one, lambda shown: rows.append(_row(shown)))
    if rows:
        stream_table(["songs", "ids", "your works", "kept apart from"], rows)
    notice(
        f"{counts['songs']} songs: {counts['songs'] - counts['alone']} in {counts['groups']} "
        f"groups, {counts['alone']} alone"
    )
    if counts["mixed"]:
        notice(f"Groups that hold more than one of your works: {counts['mixed']}")


def _works(one: Group) -> list[str]:
    """Returns the works that the user has given the group's songs."""
    return sorted({normalise_value("work", song.work) for song in one.songs if song.work})


def _row(one: Group) -> list[object]:
    ids = dict.fromkeys(song.id for song in one.songs)
    apart = [link.b if link.a in ids else link.a for link in one.kept_apart]
    return [len(ids), *map(_abridged, (list(ids), _works(one), apart))]


def _abridged(names: list[str]) -> str:
    more = f" and {len(names) - IDS_SHOWN} more" if len(names) > IDS_SHOWN else ""
    return ", ".join(names[:IDS_SHOWN]) + more
