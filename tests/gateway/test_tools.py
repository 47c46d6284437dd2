"""The proto, and the gateway as other programs see it."""

import base64
import json
import subprocess
from pathlib import Path

CLIENTS = Path(__file__).parents[2] / "clients"


def test_the_proto_passes_buf_and_breaks_no_release(need):
    for check in ("lint", "format --diff --exit-code", "breaking --against released.binpb"):
        run = subprocess.run(
            [need("buf"), *check.split()], cwd=CLIENTS, capture_output=True, text=True
        )
        assert run.returncode == 0, run.stdout + run.stderr


def test_grpcurl_needs_nothing_but_reflection(need, serve, recording, songs, tmp_path):
    (tmp_path / "keys").write_text("me read,write 0123456789abcdef")
    served = serve(api_keys_file=tmp_path / "keys")

    def grpcurl(method, *messages):
        flags = ["-plaintext", "-H", "authorization: Bearer 0123456789abcdef", "-d", "@"]
        command = [need("grpcurl"), *flags, served.address, method]
        sent = "\n".join(map(json.dumps, messages))
        return json.loads(subprocess.check_output(command, input=sent, text=True, timeout=60))

    assert grpcurl("grpc.health.v1.Health/Check", {}) == {"status": "SERVING"}
    song = {"id": "spare-key", "fields": [{"name": "isrc", "text": "XX0000000001"}]}
    reply = grpcurl("singable.v1.SingableService/UpsertSong", {"song": song})
    assert reply["upserted"]["status"] == "UPSERT_STATUS_UPDATED"
    found = grpcurl("singable.v1.SingableService/Identify", {"lyrics": songs["spare-key"]})
    assert found["identification"]["verdict"] == "VERDICT_MATCH"
    assert found["identification"]["matches"][0]["fields"] == song["fields"]
    sound = recording.read_bytes()
    chunks = (
        base64.b64encode(sound[at : at + 2**20]).decode() for at in range(0, len(sound), 2**20)
    )
    heard = grpcurl(
        "singable.v1.SingableService/IdentifyAudio", *({"chunk": one} for one in chunks)
    )
    assert heard["identification"]["matches"][0]["id"] == "night-train"
