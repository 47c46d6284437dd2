"""Where a command's work is done: in this process, by a gateway, or on a Ray cluster."""

from contextlib import closing
from typing import Any

import typer

from singable.cli.backends.local import Local
from singable.cli.backends.protocol import Backend, Inputs
from singable.cli.options import BackendOptions, RayOptions
from singable.engine import Engine
from singable.terminal import progress

__all__ = ["Backend", "Inputs", "open_backend", "open_engine"]


def open_backend(
    options: BackendOptions, job: RayOptions | None = None, **settings: Any
) -> closing[Backend]:
    """Opens the back end that the options name. `settings` are for an engine in this process."""
    # gRPC and Ray are slow to import, so each is imported only if it is asked for.
    if job and job.ray:
        if options.gateway:
            raise typer.BadParameter("workers open the catalogue themselves: give --catalogue")
        from singable.cli.backends.ray import Ray

        return closing(Ray(open_engine(options.catalogue, **settings), job))
    if options.gateway:
        from singable.cli.backends.gateway import Gateway

        return closing(Gateway(options))
    return closing(Local(open_engine(options.catalogue, **settings)))


def open_engine(catalogue: str | None, **settings: Any) -> Engine:
    """Opens a catalogue directly. With SINGABLE_SERVER set, the catalogue must be named."""
    if BackendOptions(catalogue).gateway:
        raise typer.BadParameter(
            "SINGABLE_SERVER is set, and this does not work through --server: give --catalogue"
        )
    return Engine.open(catalogue, progress=progress, **settings)
