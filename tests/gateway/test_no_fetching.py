import grpc
import pytest

from singable.sources.s3 import S3Path
from singable_client import Failure, RequestError, Song
from singable_client.v1 import singable_pb2 as pb


@pytest.mark.parametrize("place", ["s3://songs/take.wav", "disk"])
def test_a_gateway_opens_nothing_that_a_caller_names(served, client, recording, monkeypatch, place):
    name = str(recording) if place == "disk" else place
    asked = []
    monkeypatch.setattr(S3Path, "_client", lambda path: asked.append(path))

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
    assert not asked
