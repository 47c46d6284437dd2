"""The `export` command."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from singable.catalogue.records import LABELS, Song
from singable.cli.options import Where, conditions, open_runtime
from singable.cli.output import json_line, write_lines
from singable.cli.target import Target, targeted
from singable.engine.backup import extras_beside, extras_of
from singable.terminal import notice


@targeted
def export(
    target: Target,
    output: Annotated[Path | None, typer.Argument(help="A .jsonl file; else stdout.")] = None,
    where: Where = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
) -> None:
    """Write the catalogue as a JSONL manifest, which `add` reads back with nothing lost.

    Statistics, calibrations and decisions go beside it, in OUTPUT.extras.
    """
    file = None if str(output) == "-" else output
    if file and file.suffix.lower() != ".jsonl":
        raise typer.BadParameter("the export is JSON Lines: name the file *.jsonl")
    with target.open(exporting=True) as engine:
        _write(file, map(_manifest_row, engine.songs(conditions(where))))
    if file:
        extras_beside(file).unlink(missing_ok=True)  # An earlier export's.
        if not (where or target.gateway):
            _write_extras(target, extras_beside(file))


def _write_extras(target: Target, file: Path) -> None:
    with closing(open_runtime(target.catalogue)) as runtime, closing(extras_of(runtime)) as rows:
        if first := next(rows, None):
            _write(file, chain([first], rows))
            notice(f"Keep {file} beside the export: `add` reads that too")


def _write(file: Path | None, rows: Iterable[Mapping[str, Any]]) -> None:
    write_lines(file, (json_line(row) + "\n" for row in rows))


def _manifest_row(song: Song) -> dict[str, Any]:
    row = {name: getattr(song, name) for name in ("id", *LABELS, "lyrics")}
    row["transcripts"] = song.exported_transcripts or None
    return {name: value for name, value in row.items() if value is not None} | dict(song.fields)
