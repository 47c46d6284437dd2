"""`singable reindex`"""

from typing import Annotated

import typer

from singable.cli.backends import open_engine
from singable.cli.options import CatalogueOption, Json, ProfileOption
from singable.cli.output import print_json
from singable.terminal import notice


def reindex(
    catalogue: CatalogueOption = None,
    profile: ProfileOption = None,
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
    """Encode the stored text again, if the models or the statistics have changed.

    This is the only command that changes a catalogue's models. --profile moves it to other ones.
    """
    if refit + prepare + undo + prune > 1:
        raise typer.BadParameter("give only one of --refit, --prepare, --undo and --prune")
    if profile and (undo or prune):
        raise typer.BadParameter("--profile does not go with --undo or --prune")
    more: dict[str, object] = {}
    with open_engine(catalogue, profile=profile) as engine:
        if prepare:
            more["prepared"] = engine.prepare_reindex()
            command = f"singable reindex --profile {profile}" if profile else "singable reindex"
            notice(f"Fingerprint {more['prepared']} is prepared: `{command}` switches to it")
        elif prune:
            more["pruned"] = engine.prune()
            notice(f"{more['pruned']} sets of unused vectors were deleted")
        else:
            engine.reindex(refit=refit, undo=undo)
        facts = engine.info()
    if as_json:
        print_json({name: facts[name] for name in ("songs", "fingerprint", "revision")} | more)
    notice(f"{facts['songs']} songs have vectors of fingerprint {facts['fingerprint']}")
    if not facts["calibration"]:
        notice("This fingerprint is not calibrated: run `singable calibrate` to get confidences")
