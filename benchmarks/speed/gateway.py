"""Throughput and latency of `singable serve` for 1 to 64 clients, then under ten times too much.

The gateway is a process of its own with its default settings, on the covers catalogue. Each request
identifies one test query's lyrics. This process makes the load on one core, and the gateway has the
others. The machine must be Linux.
"""

import asyncio
import json
import os
import random
import subprocess
import sys
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import grpc
import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.common.datasets import Datasets
from singable_client import Client
from singable_client.v1.singable_pb2 import IdentifyRequest
from singable_client.v1.singable_pb2_grpc import SingableServiceStub
from singable_export.shipped.data import arguments

CLIENTS = (1, 2, 4, 8, 16, 32, 64)
SAMPLE = 32
OVERLOAD = 10
MEMORY, CPU = "process_resident_memory_bytes", "process_cpu_seconds_total"
OWN_CONNECTION = [("grpc.use_local_subchannel_pool", 1)]


@contextmanager
def gateway(
    flags: list[str], environment: dict[str, str] | None = None
) -> Iterator[dict[str, str]]:
    """Yields its `grpc` and `http` addresses once it is ready."""
    command = [sys.executable, "-m", "singable", "serve", "--port=0", "--http-port=0", *flags]
    with TemporaryDirectory() as folder:
        log = Path(folder, "log")
        with (
            log.open("w") as file,
            subprocess.Popen(command, stderr=file, env=environment) as process,
        ):
            try:
                while process.poll() is None:
                    time.sleep(0.5)
                    if addresses := ready_addresses(log):
                        yield addresses
                        return
                raise SystemExit(log.read_text())
            finally:
                process.terminate()


def ready_addresses(log: Path) -> dict[str, str] | None:
    for line in log.read_text().splitlines():
        if '"listening"' in line:
            addresses: dict[str, str] = json.loads(line)
            with Client(addresses["grpc"]) as client:
                return addresses if client.ready() else None
    return None


def metric(http: str, name: str) -> float:
    connection = HTTPConnection(http)
    connection.request("GET", "/metrics")
    page = connection.getresponse().read().decode()
    families = text_string_to_metric_families(page)
    return next(one.value for family in families for one in family.samples if one.name == name)


def latencies(seconds: list[float]) -> dict[str, float]:
    p50, p99 = (np.percentile(seconds or [np.nan], [50, 99]) * 1000).tolist()
    return {"p50_ms": round(p50, 1), "p99_ms": round(p99, 1)}


def evenly_by_length(queries: list[IdentifyRequest]) -> list[IdentifyRequest]:
    """A sample stratified by length, so that its mean cost is that of all the queries."""
    ordered = sorted(queries, key=lambda query: len(query.lyrics))
    sample = [ordered[int((place + 0.5) * len(ordered) / SAMPLE)] for place in range(SAMPLE)]
    return random.Random(0).sample(sample, SAMPLE)


async def closed_loop(
    address: str, queries: list[IdentifyRequest], clients: int, seconds: float
) -> dict[str, Any]:
    """Throughput and latency when each client asks again as soon as it is answered."""
    taken, start = [], time.monotonic()

    def whole_passes() -> Iterator[IdentifyRequest]:
        """Whole passes over the queries, so that every step has the same mix."""
        sent = 0
        while sent < 2 * clients or time.monotonic() < start + seconds:
            yield from queries
            sent += len(queries)

    waiting = whole_passes()

    async def client() -> None:
        async with grpc.aio.insecure_channel(address, OWN_CONNECTION) as channel:
            stub = SingableServiceStub(channel)
            for query in waiting:
                sent = time.monotonic()
                await stub.Identify(query)
                taken.append(time.monotonic() - sent)

    await asyncio.gather(*(client() for _ in range(clients)))
    rate = len(taken) / (time.monotonic() - start)
    figures = {"clients": clients, "requests": len(taken), "per_second": round(rate, 2)}
    return figures | latencies(taken)


async def loaded(
    addresses: dict[str, str], queries: list[IdentifyRequest], clients: int, seconds: float
) -> dict[str, Any]:
    """The figures of `closed_loop`, and the gateway's CPU time for each request."""
    before = metric(addresses["http"], CPU)
    figures = await closed_loop(addresses["grpc"], queries, clients, seconds)
    each = (metric(addresses["http"], CPU) - before) / figures["requests"]
    return figures | {"cpu_ms": round(each * 1000, 1)}


async def open_loop(
    addresses: dict[str, str],
    queries: list[IdentifyRequest],
    rate: float,
    seconds: float,
    deadline: float,
) -> dict[str, Any]:
    """Outcomes when requests arrive at random, `rate` a second, however earlier ones fared.

    A reply that comes after the deadline counts for nothing.
    """
    outcomes: Counter[str] = Counter()
    taken: dict[str, list[float]] = {"OK": [], "RESOURCE_EXHAUSTED": []}
    memory: list[float] = []

    async def ask(query: IdentifyRequest, due: float) -> None:
        code = (await stub.Identify(query, timeout=deadline).code()).name
        outcomes[code] += 1
        taken.get(code, []).append(time.monotonic() - due)

    async def watch_memory() -> None:
        while time.monotonic() < end:
            memory.append(await asyncio.to_thread(metric, addresses["http"], MEMORY) / 1e6)
            await asyncio.sleep(seconds / 200)

    chance, waiting = random.Random(0), cycle(queries)
    due = start = time.monotonic()
    end = start + seconds
    async with (
        grpc.aio.insecure_channel(addresses["grpc"]) as channel,
        asyncio.TaskGroup() as tasks,
    ):
        stub = SingableServiceStub(channel)
        tasks.create_task(watch_memory())
        while (due := due + chance.expovariate(rate)) < end:
            await asyncio.sleep(due - time.monotonic())
            tasks.create_task(ask(next(waiting), due))
    tenths = [round(median(part)) for part in np.array_split(memory, min(10, len(memory)))]
    return {
        "seconds": seconds,
        "offered_per_second": round(outcomes.total() / seconds, 2),
        "per_second": round(outcomes["OK"] / (time.monotonic() - start), 2),
        "outcomes": dict(outcomes),
        "answered": latencies(taken["OK"]),
        "refused": latencies(taken["RESOURCE_EXHAUSTED"]),
        "resident_mb_by_tenth": tenths,
    }


async def measure(
    addresses: dict[str, str], queries: list[IdentifyRequest], options: Namespace
) -> dict[str, Any]:
    steps, sample = [], evenly_by_length(queries)
    await closed_loop(addresses["grpc"], sample, 2, 0)  # Loads what is loaded at first use.
    for clients in options.clients:
        steps.append(await loaded(addresses, sample, clients, options.step_seconds))
        print(steps[-1], file=sys.stderr)
    best = max(one["per_second"] for one in steps)
    rate, seconds = OVERLOAD * best, options.overload_seconds
    print(f"Offering {rate:.0f} requests a second for {seconds:g} s", file=sys.stderr)
    before = metric(addresses["http"], CPU)
    flooded = await open_loop(addresses, sample, rate, seconds, options.deadline_seconds)
    each = (
        1000 * (metric(addresses["http"], CPU) - before) / max(1, flooded["outcomes"].get("OK", 0))
    )
    flooded["cpu_ms"] = round(each, 1)  # For each answer, with the refusals' share.
    flooded["share_of_best"] = round(flooded["per_second"] / best, 3)
    # On a busy machine the rates depend on other work, and this does not.
    flooded["share_of_best_per_cpu_second"] = round(min(one["cpu_ms"] for one in steps) / each, 3)
    return {"steps": steps, "best_per_second": best, "overload": flooded}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument(
        "--catalogue", help="One that holds covers/catalogue.jsonl; else it is built."
    )
    parser.add_argument(
        "--triton", help="A running Triton's address; else the models are embedded."
    )
    parser.add_argument("--clients", type=int, nargs="+", default=CLIENTS)
    parser.add_argument("--step-seconds", type=float, default=5)
    parser.add_argument("--overload-seconds", type=float, default=600)
    parser.add_argument("--deadline-seconds", type=float, default=5, help="Under overload.")
    options = parser.parse_args()
    datasets = Datasets(options.data, options.work)
    queries = [
        IdentifyRequest(lyrics=row["lyrics"]) for row in datasets.rows("covers/test/*.jsonl")
    ]
    random.Random(0).shuffle(queries)
    catalogue = options.catalogue or datasets.catalogue("covers").settings.catalogue
    triton = ["--triton", options.triton] if options.triton else []
    own_core, *cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores or [own_core])  # The gateway inherits these.
    with (
        gateway(["--catalogue", catalogue, *triton]) as addresses,
        Client(addresses["grpc"]) as client,
    ):
        for thread in Path("/proc/self/task").iterdir():
            os.sched_setaffinity(int(thread.name), [own_core])
        setup = {"songs": client.info().songs, "models": "triton" if triton else "embedded"}
        setup["cores"] = len(cores) or 1
        figures = asyncio.run(measure(addresses, queries, options))
    print(json.dumps(setup | figures))


if __name__ == "__main__":
    main()
