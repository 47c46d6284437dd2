"""The longest and most repetitive songs take bounded memory, and their work can be cancelled."""

import multiprocessing
import random
import resource
import string
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from singable import Engine, Source
from singable.catalogue import Catalogue, EncodedLyrics, Song
from singable.errors import LimitExceededError
from singable.limits import Limits
from singable.lyrics import Lyrics, parse_lyrics
from singable.stages import Trace, tracing

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="limits and measures memory as Linux does"),
]

MOST_BYTES = 1.5e9
MOST_UNCHECKED = 0.25  # The share of the work that may pass with no chance to cancel it.


def measured(function, *arguments):
    """Calls `function` in a new process, and checks its peak memory and its chances to cancel."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        result, peak, unchecked = pool.submit(measure, function, *arguments).result()
    assert peak < MOST_BYTES
    assert unchecked < MOST_UNCHECKED
    return result


def user_time():
    """This thread's own work. The kernel's, in page faults, depends on the host's memory."""
    return resource.getrusage(resource.RUSAGE_THREAD).ru_utime


def measure(function, catalogue, *arguments):
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))  # A failure must not swap.
    with Engine.open(catalogue, threads=1) as engine:
        engine.identify(Source("first", "The models and the index are loaded by this query"))
        checks = [user_time()]
        with tracing(Trace(lambda: checks.append(user_time()))):
            result = function(engine, *arguments)
        checks.append(user_time())
    status = Path("/proc/self/status").read_text().splitlines()
    [peak] = (int(row.split()[1]) * 1024 for row in status if row.startswith("VmHWM"))
    longest = max(after - before for before, after in pairwise(checks))
    return result, peak, longest / (checks[-1] - checks[0])


def add_identify_and_report(engine, text):
    engine.add(Source("long", text, language="en"))
    song = engine.song("long")
    return engine.identify(Source("query", text, language="en")), engine.report(song, song)


def test_two_thousand_lines_that_differ_by_a_number(catalogue):
    text = "\n".join(f"International understanding department {n}" for n in range(2000))
    result, report = measured(add_identify_and_report, catalogue, text)
    assert result.matches[0].id == "long"
    assert len(report.query.lines) == len(report.song.lines) == 2000
    assert report.query.coverage == 1


def identify_and_report(engine, *texts):
    results = [engine.identify(Source("query", text, language="en")) for text in texts]
    short, long = (Source("query", text, language="en") for text in texts)
    with pytest.raises(LimitExceededError, match="600 and 40,000 lines"):
        engine.report(long, engine.song("endless"))
    return *results, engine.report(short, engine.song("endless"))


def test_a_stored_song_of_forty_thousand_lines_harms_no_search(catalogue, runtime, songs):
    chance = random.Random(0)
    words = ["".join(chance.choices(string.ascii_lowercase, k=4)) for _ in range(5000)]
    text = "\n".join(" ".join(chance.sample(words, 3)) for _ in range(40_000))
    lines = parse_lyrics(text, "en", Limits(max_lyrics_lines=40_000)).lines
    # Only the stretch that is searched for is encoded. The other lines get random vectors.
    stretch, encoder = slice(30_000, 30_600), runtime.encoder()
    [real] = encoder.encode([Lyrics(lines[stretch], "en")])
    vectors = np.random.default_rng(0).integers(-60, 60, (40_000, real.vectors.shape[1]), np.int8)
    vectors[stretch] = real.vectors
    traits = np.resize(real.traits, 40_000)
    traits["weight"] = real.traits["weight"].min()
    endless = EncodedLyrics.of(Lyrics(lines, "en"), traits, vectors)
    song = Song("endless", language="en", lyrics=text)
    with closing(Catalogue.open(str(catalogue))) as stored:
        stored.put([(None, song, endless)], encoder.fingerprint)

    excerpt = "\n".join(line.text for line in lines[stretch])
    other, own, report = measured(identify_and_report, catalogue, songs["paper-boats"], excerpt)
    assert (other.verdict, other.matches[0].id) == ("match", "paper-boats")
    match = own.matches[0]
    assert (match.id, match.relation) == ("endless", "excerpt")
    assert (match.song_span.first_line, match.song_span.last_line) == (30_001, 30_600)
    assert (report.verdict, len(report.song.lines)) == ("no_match", 40_000)
