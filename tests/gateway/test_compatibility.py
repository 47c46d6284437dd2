"""What the client of release 0.1.0 is told of a relation and a reason that it does not know."""

import uuid
from dataclasses import replace
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet

from singable.matching.results import Reason, Relation, Verdict
from singable_client import Song
from singable_client.v1 import singable_pb2 as pb

RELEASED = Path(__file__).parents[2] / "clients" / "released.binpb"
ADAPTED = {"verdict": Verdict.REVIEW, "reason": Reason.ADAPTATION}


def adapted(match):
    return replace(match, relation=Relation.ADAPTATION, **ADAPTED)


def test_only_the_first_client_hears_of_an_adaptation_in_its_own_terms(served, client, songs):
    engine, text = served.gateway.engine, songs["spare-key"]
    found = engine.identify(engine.song("spare-key"))
    found = replace(found, matches=tuple(map(adapted, found.matches)), **ADAPTED)
    pair = engine.compare(engine.song("spare-key"), engine.song("spare-key"))
    engine.identify = lambda *_, **__: found
    engine.compare = lambda *_, **__: replace(pair, match=adapted(pair.match), **ADAPTED)

    answer = client.identify(text)
    assert (answer.reason, answer.matches[0].relation) == ("adaptation", "adaptation")
    assert client.compare(Song("a", text), Song("b", text)).match.relation == "adaptation"
    by_stub = served.stub.Identify(pb.IdentifyRequest(lyrics=text)).identification
    assert by_stub.matches[0].relation == pb.RELATION_ADAPTATION

    as_it_calls = {"metadata": [("x-request-id", uuid.uuid4().hex)]}
    old = served.stub.Identify(pb.IdentifyRequest(lyrics=text), **as_it_calls).identification
    songs = {"a": pb.Song(lyrics=text), "b": pb.Song(lyrics=text)}
    compared = served.stub.Compare(pb.CompareRequest(**songs), **as_it_calls).comparison
    [proto] = FileDescriptorSet.FromString(RELEASED.read_bytes()).file
    [relations] = (enum.value for enum in proto.enum_type if enum.name == "Relation")
    matches = (*old.matches, compared.match)
    assert {match.relation for match in matches} <= {known.number for known in relations}
    assert {(one.verdict, one.reason) for one in (old, compared, *matches)} == {
        (pb.VERDICT_REVIEW, "shared_passage")
    }


def test_the_first_client_is_not_told_of_a_same_tune(served, client, recordings):
    for name in ("reel", "version"):
        client.upsert(Song(name, audio=recordings[name]), signals=["tune"])
    assert client.identify(song_id="version").matches[0].relation == "same_tune"
    as_it_calls = {"metadata": [("x-request-id", uuid.uuid4().hex)]}
    old = served.stub.Identify(pb.IdentifyRequest(song_id="version"), **as_it_calls).identification
    assert (old.reason, old.matches[0].relation) == ("uncertain", pb.RELATION_SHARED_PASSAGE)
