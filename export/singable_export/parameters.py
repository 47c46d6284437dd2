"""The options that several commands of `singable-export` take."""

from pathlib import Path
from typing import Annotated

import typer

Output = Annotated[Path, typer.Option(help="The folder to write.")]
ProfileName = Annotated[str, typer.Option("--profile", help="default or large.")]
Backbone = Annotated[
    str | None, typer.Option(help="A hub name or folder, instead of the profile's.")
]
