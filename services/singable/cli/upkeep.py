"""The commands that an operator runs at an upgrade: migrate and reindex."""

from contextlib import closing
from typing import Annotated

import typer

from singable.catalogue.schema import VERSION
from singable.cli.options import CatalogueOption, Json
from singable.cli.output import print_json
from singable.cli.target import open_directly
from singable.engine import Engine, indexing
from singable.terminal import notice


def migrate(catalogue: CatalogueOption = None, as_json: Json = False) -> None:
    """Make the catalogue's tables, or bring them to this release's format. Loads no models."""
    with closing(open_directly(catalogue)) as runtime:
        location = runtime.catalogue(create=True).location
    if as_json:
        print_json({"catalogue": location, "format": int(VERSION)})
    notice(f"{location} is ready for format {VERSION}")


def reindex(
    catalogue: CatalogueOption = None,
    refit: Annotated[
        bool, typer.Option("--refit", help="First fit new statistics to this catalogue's songs.")
    ] = False,
    prepare: Annotated[
        bool, typer.Option("--prepare", help="Encode for these models, but do not switch yet.")
    ] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Switch back to the previous fingerprint.")
    ] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Only delete the vectors that are not in use.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Encode the stored text again, if the models or the statistics have changed."""
    if refit + prepare + undo + prune > 1:
        raise typer.BadParameter("give only one of --refit, --prepare, --undo and --prune")
    with closing(open_directly(catalogue)) as runtime:
        engine, more = Engine(runtime), dict[str, object]()
        if prepare:
            more["prepared"] = indexing.prepare(runtime)
            notice(f"Fingerprint {more['prepared']} is prepared: `singable reindex` switches to it")
        elif prune:
            more["pruned"] = runtime.catalogue().prune()
            notice(f"{more['pruned']} sets of unused vectors were deleted")
        else:
            engine.reindex(refit=refit, undo=undo)
        facts = engine.info()
    if as_json:
        print_json({name: facts[name] for name in ("songs", "fingerprint", "revision")} | more)
    notice(f"{facts['songs']} songs have vectors of fingerprint {facts['fingerprint']}")
    if not facts["calibration"]:
        notice("This fingerprint is not calibrated: run `singable calibrate` to get confidences")
