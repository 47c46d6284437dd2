"""Servers for the tests that `test_isolated.py` runs."""

import io
import json

import av
import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from cluster import is_isolated, s3_server


@pytest.fixture(scope="session", autouse=True)
def nothing_but_loopback():
    assert is_isolated(), "run these through test_isolated.py"


@pytest.fixture(scope="session")
def s3(nothing_but_loopback, tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3"), "songs") as client:
        yield client


@pytest.fixture(scope="session")
def put(s3):
    """Stores bytes, text, or rows in the format that the key names. Gives the URL."""

    def put(key, content):
        if isinstance(content, list) and key.endswith(".parquet"):
            columns = dict.fromkeys(name for row in content for name in row)
            table = pyarrow.table({name: [row.get(name) for row in content] for name in columns})
            pyarrow.parquet.write_table(table, file := io.BytesIO())
            content = file.getvalue()
        elif isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        s3.put_object(Bucket="songs", Key=key, Body=content)
        return f"s3://songs/{key}"

    return put


@pytest.fixture(scope="session")
def tagged():
    """A FLAC file's bytes, with these lyrics in its tags."""

    def tagged(lyrics):
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 4800), np.int16), "s16", "mono")
        frame.rate, frame.pts = 48_000, 0
        with av.open(file := io.BytesIO(), "w", format="flac") as container:
            container.metadata["lyrics"] = lyrics
            stream = container.add_stream("flac", rate=48_000, layout="mono")
            container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
        return file.getvalue()

    return tagged
