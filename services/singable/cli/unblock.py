"""`singable unblock`"""

from typing import Annotated

import typer

from singable.cli.backends import open_backend
from singable.cli.options import BackendOptions, valid_texts, with_option_groups
from singable.cli.output import map_alone, reporting
from singable.terminal import notice


@with_option_groups
def unblock(
    options: BackendOptions,
    ids: Annotated[
        list[str], typer.Argument(help="Ids, as `blocks` lists them.", callback=valid_texts)
    ],
) -> None:
    """Let blocked songs be added again."""
    with open_backend(options) as backend, reporting(as_json=False) as reporter:
        lifted = list(reporter.successes(map_alone(backend.unblock, dict.fromkeys(ids))))
        notice(f"{len(lifted)} unblocked")
