import select
import socket

import grpc
import pytest

from singable_client import Failure, RequestError, Song
from singable_client.v1 import singable_pb2 as pb


@pytest.fixture
def store(monkeypatch):
    """A socket on loopback where S3 is said to be."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{listener.getsockname()[1]}")
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.setenv(name, "tester")
        yield listener


@pytest.mark.parametrize("place", ["s3://songs/take.wav", "disk"])
def test_a_gateway_opens_nothing_that_a_caller_names(store, served, client, recording, place):
    name = str(recording) if place == "disk" else place
    with pytest.raises(RequestError, match="not lyrics"):
        client.identify(lyrics=name)
    upload = pb.IdentifyAudioRequest(recording=pb.Recording(name=name), name=name)
    with pytest.raises(grpc.RpcError, match="is empty"):
        served.stub.IdentifyAudio(iter([upload]))
    with pytest.raises(RequestError):
        client.identify(song_id=name)
    origin = recording.as_uri() if place == "disk" else name
    songs = [Song(name), Song("a", fields={"audio": name}), Song("b", origin=origin)]
    assert all(isinstance(result, Failure) for result in client.upsert_many(songs))
    # An export's song may have only a tune, which comes later.
    client.upsert(Song("c", fields={"audio": name}, verbatim=True, exported_origin=origin))
    engine = served.gateway.engine
    assert not (engine.song("c").transcript or engine.catalogue.tunes.get(["c"]))
    assert not select.select([store], [], [], 0)[0]
