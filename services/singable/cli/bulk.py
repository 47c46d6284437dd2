"""`--ray`: the same `add` and `identify`, done by a cluster's workers."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields
from functools import wraps
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from singable.bulk.inputs import Item, reader
from singable.bulk.workers import Adder, Identifier, Worker
from singable.cli.display import show_identification
from singable.cli.options import conditions, open_runtime
from singable.cli.output import Failures, failure_json, json_line, print_json, tally
from singable.cli.target import Target
from singable.engine.backup import with_extras
from singable.engine.indexing import active_encoder
from singable.engine.runtime import Runtime
from singable.errors import ClusterError
from singable.sources import Failure
from singable.sources.s3 import S3Path, is_s3, path_of
from singable.sources.saving import saved
from singable.terminal import notice, progress

R = TypeVar("R")
Command = Callable[..., None]


def _option(flag: str, metavar: str, text: str, **more: Any) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="On Ray", **more)


def _checked_address(address: str | None) -> str | None:
    if address is None:
        return None
    if not address or "://" in address:
        raise typer.BadParameter(
            "give HOST:PORT, `auto` or `local`, on a node of the cluster or by `ray job submit`"
        )
    if not all(map(find_spec, ("ray", "pyarrow", "pandas"))):
        raise ClusterError("--ray needs Ray Data: pip install 'singable[ray]'")
    return address


RayAddress = Annotated[
    str | None,
    _option(
        "--ray",
        "ADDRESS",
        "A cluster's HOST:PORT, `auto` to find it, or `local` for a new one.",
        callback=_checked_address,
    ),
]
Workers = Annotated[
    int | None, _option("--workers", "N", "Else as many as the cluster has room for.", min=1)
]


@dataclass(frozen=True, slots=True)
class Job:
    ray: RayAddress = None
    workers: Workers = None
    output: Annotated[
        str | None, _option("--output", "FILE", "Write the --json lines here, or to s3://.")
    ] = None
    failed: Annotated[
        str | None, _option("--failed", "FILE", "List the inputs that failed here, or on s3://.")
    ] = None
    checkpoint: Annotated[
        str | None,
        _option("--checkpoint", "DIR", "Note what is done here, or on s3://, for a rerun to skip."),
    ] = None


def with_ray(local: Command, on_ray: Command) -> Command:
    """The command `local` with the options of `Job`. Given `--ray`, `on_ray` runs in its place."""
    own = inspect.signature(local).parameters
    added = [
        inspect.Parameter(
            one.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=one.type
        )
        for one in fields(Job)
    ]
    taken = inspect.signature(on_ray).parameters

    @wraps(local)
    def either(**arguments: Any) -> None:
        given = {one.name: arguments.pop(one.name) for one in added}
        if given["ray"] is None:
            if name := next((name for name in given if given[name] is not None), None):
                raise typer.BadParameter(f"--{name} needs --ray")
            return local(**arguments)
        target = Target(**{one.name: arguments.pop(one.name) for one in fields(Target)})
        if target.gateway:
            raise typer.BadParameter("workers open the catalogue themselves: give --catalogue")
        for name in arguments.keys() - taken.keys():
            if arguments.pop(name) != own[name].default:
                raise typer.BadParameter(f"--{name.replace('_', '-')} does not go with --ray")
        with closing(open_runtime(target.catalogue)) as runtime:
            return on_ray(runtime, Job(**given), **arguments)

    vars(either)["__signature__"] = inspect.Signature([*own.values(), *added])
    return either


@contextmanager
def json_lines_to(name: str | None) -> Iterator[Callable[[object], object]]:
    if name is None:
        yield lambda value: None
        return
    if is_s3(name):  # Now, and not after hours of work.
        S3Path(name).check_writable()
    with saved(name) as file:
        yield lambda value: file.write(json_line(value).encode(errors="backslashreplace") + b"\n")


def add(
    runtime: Runtime,
    job: Job,
    paths: list[str],
    replace: bool,
    relisten: bool,
    language: str | None,
    encoding: str | None,
    use: str | None,
    as_json: bool,
) -> None:
    read = reader(paths, (), language, encoding, runtime.settings.limits)
    options = {"use": use, "replace": replace, "relisten": relisten}
    counts = Counter[str]()
    with Failures(as_json and not job.output) as failures, with_extras(runtime, map(Path, paths)):
        for result in _results(runtime, job, Adder, options, read, failures):
            counts[result.status] += 1
            if as_json and not job.output:
                print_json(result)
        notice(tally(counts, failures.count))


def identify(
    runtime: Runtime,
    job: Job,
    paths: list[str] | None,
    ids: list[str] | None,
    top: int,
    all_versions: bool,
    where: list[str] | None,
    score: str,
    exact: bool,
    language: str | None,
    encoding: str | None,
    use: str | None,
    as_json: bool,
) -> None:
    if not paths and not ids:
        raise typer.BadParameter("give a path, or --id")
    options = {"use": use, "top": top, "all_versions": all_versions, "where": conditions(where)}
    options |= {"score": score, "exact": exact}
    read = reader(paths or (), ids or (), language, encoding, runtime.settings.limits)
    with Failures(as_json and not job.output) as failures:
        for result in _results(runtime, job, Identifier, options, read, failures):
            if not job.output:
                (print_json if as_json else show_identification)(result)


def _results(
    runtime: Runtime,
    job: Job,
    kind: type[Worker[R]],
    options: Mapping[str, Any],
    read: Callable[[], Iterable[Item]],
    failures: Failures,
) -> Iterator[R]:
    """Those that succeeded. The job's files appear once every input has its result."""
    from singable.bulk.cluster import Cluster  # Ray is slow to import.
    from singable.bulk.jobs import run_job

    runtime.catalogue(create=kind.writes)
    active_encoder(runtime)  # Here, so that the workers do not race to do it.
    with (
        Cluster.connect(str(job.ray), runtime.settings, job.workers) as cluster,
        json_lines_to(job.output) as write_all,
        json_lines_to(job.failed) as write_failed,
    ):
        folder = job.checkpoint and str(path_of(job.checkpoint).absolute())
        worker = kind(cluster.worker_settings, options, folder)
        for result in run_job(cluster, worker, read, progress):
            if isinstance(result, Failure):
                failures.report(result)
                write_failed(failure_json(result))
                write_all(failure_json(result))
            else:
                write_all(result)
                yield result
