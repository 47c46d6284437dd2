"""The command that sorts a catalogue into works."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Annotated

import typer

from singable.cli.bulk import RayAddress, Workers, json_lines_to
from singable.cli.options import CatalogueOption, Json
from singable.cli.output import print_json, print_table
from singable.cli.target import open_directly
from singable.engine.grouping import group_catalogue
from singable.engine.runtime import Runtime
from singable.grouping.results import Group
from singable.terminal import notice

IDS_SHOWN = 8


def group(
    catalogue: CatalogueOption = None,
    singles: Annotated[
        bool, typer.Option("--singles", help="Also list the songs that are like no other.")
    ] = False,
    output: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write the --json lines here, or to s3://.")
    ] = None,
    manifest: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Write works for unlabelled songs, for `add` to accept."),
    ] = None,
    ray: RayAddress = None,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Propose which songs are versions of one work. Changes nothing."""
    if workers and not ray:
        raise typer.BadParameter("--workers needs --ray")
    counts, rows = Counter[str](), []
    with (
        closing(open_directly(catalogue)) as runtime,
        json_lines_to(output) as write,
        json_lines_to(manifest) as propose,
    ):
        for one in _groups(runtime, ray, workers):
            labels = sorted({song.work for song in one.songs if song.work})
            size = len(one.songs)
            counts.update(groups=size > 1, songs=size, alone=size == 1, mixed=len(labels) > 1)
            for song in one.songs if size > 1 and len(labels) <= 1 else ():
                if not song.work:
                    propose({"id": song.id, "work": labels[0] if labels else f"group:{one.group}"})
            if size == 1 and not (singles or one.kept_apart):
                continue
            if output:
                write(one)
            elif as_json:
                print_json(one)
            else:
                rows.append(_row(one, labels))
    if rows:
        print_table(["songs", "ids", "your works", "kept apart from"], rows)
    notice(
        f"{counts['songs']} songs: {counts['songs'] - counts['alone']} in {counts['groups']} "
        f"groups, {counts['alone']} alone"
    )
    if counts["mixed"]:
        notice(f"Groups that hold more than one of your works: {counts['mixed']}")


def _groups(runtime: Runtime, address: str | None, workers: int | None) -> Iterator[Group]:
    if address is None:
        return group_catalogue(runtime)
    from singable.bulk.cluster import Cluster  # Ray is slow to import.
    from singable.bulk.grouping import OnCluster

    runtime.catalogue()
    with Cluster.connect(address, runtime.settings, workers) as cluster:
        return group_catalogue(runtime, partial(OnCluster, cluster))


def _row(one: Group, labels: list[str]) -> list[object]:
    ids = dict.fromkeys(song.id for song in one.songs)
    apart = [link.b if link.a in ids else link.a for link in one.kept_apart]
    return [len(ids), *map(_some, (list(ids), labels, apart))]


def _some(names: list[str]) -> str:
    more = f" and {len(names) - IDS_SHOWN} more" if len(names) > IDS_SHOWN else ""
    return ", ".join(names[:IDS_SHOWN]) + more
