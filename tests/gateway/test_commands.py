"""The commands through --server, beside the same commands on a copy of the same catalogue."""
# ruff: noqa: F811

import json
import shutil
import signal
import subprocess
import sys

import grpc
import pytest

from singable_client.v1 import singable_pb2 as pb
from singable_client.v1.singable_pb2_grpc import SingableServiceStub
from tests.cli.conftest import contents, fitted, singable  # noqa: F401


@pytest.fixture(autouse=True)
def quiet_gateway(caplog):
    """It shares this process, and so the command's stderr."""
    caplog.set_level("CRITICAL", "singable.gateway")


@pytest.fixture
def both(singable, serve, recording, catalogue, tmp_path):
    served = serve(shutil.copytree(catalogue, tmp_path / "served"))

    def both(*arguments, **more):
        here = singable(*arguments, **more)
        assert singable(*arguments, "--server", served.address, **more).timeless == here.timeless
        return here

    return both


@pytest.mark.parametrize(
    "flags", [pytest.param([], marks=pytest.mark.slow), ["--json"]], ids=["text", "json"]
)
def test_queries_print_the_same(both, examples, recording, songs, tmp_path, flags):
    spanish, german = examples / "paper-boats.es.txt", examples / "night-train.de.lrc"
    (tmp_path / "junk.mp3").write_bytes(b"\0\1junk" * 99)
    (tmp_path / "empty.mp3").touch()
    bad = "gone.txt", tmp_path / "junk.mp3", tmp_path / "empty.mp3"
    ids = "--id", "spare-key", "--id", "nothing"
    run = both("identify", spanish, *bad, recording, "-", *ids, *flags, stdin=songs["spare-key"])
    assert run.status == 1
    assert (
        both("identify", german, "--exact", "--where", "language=en", "--top", 1, *flags).status
        == 0
    )
    assert both("identify", german, "--use", "audio", *flags).status == 1
    assert both("compare", recording, german, *flags).status == 0
    assert both("transcribe", recording, "--format", "srt", *flags).status == 0
    assert both("lines", german, *flags).status == 0


@pytest.mark.slow
def test_keeping_a_catalogue_prints_the_same(both, examples, recording, songs, tmp_path):
    rows = [
        {"id": "a", "lyrics": songs["spare-key"], "audio": "gone.mp3", "upc": 10**20},
        {"lyrics": "a row with no id"},
        {"id": "b", "lyrics": songs["monday-shift"], "title": "夜"},
        {"id": "heard", "lyrics": "[Instrumental]", "audio": str(recording)},
        {"id": "lost", "audio": "gone.mp3"},
    ]
    (tmp_path / "new.jsonl").write_text("\n".join(map(json.dumps, rows)))
    run = both("add", tmp_path / "new.jsonl", "--json")
    assert [row.get("status") for row in run.rows] == ["added", None, "added", "added", None]
    other = shutil.copy(examples / "unrelated.txt", tmp_path / "spare-key.txt")
    assert "--replace" in both("add", other).err
    assert both("add", other, "--replace", "--relisten").err.startswith("0 added, 1 updated")
    for flags in ([], ["--json"]):
        assert both("list", *flags).status == 0
        assert both("show", "heard", "nothing", "a", *flags).status == 1
    (tmp_path / "all.jsonl").write_text(both("export").out, "utf-8")
    assert "9 unchanged" in both("add", tmp_path / "all.jsonl").err
    heard = both("export", "--where", "id=heard").out
    assert both("identify", "-", "--json", "--top", 1, stdin=heard).rows[0]["heard_by"]
    assert both("transcribe", "-", stdin=heard).status == 0
    assert both("remove", "nothing", "heard", "--json").status == 1
    assert both("remove", "--where", "language=de").err == "1 removed\n"


def test_lyrics_beside_a_recording_count_as_they_do_here(both, examples, tmp_path):
    (tmp_path / "take.mp3").write_bytes(b"never listened to")
    shutil.copy(examples / "night-train.de.lrc", tmp_path / "take.lrc")
    assert both("identify", tmp_path / "take.mp3", "--use", "lyrics").status == 0
    add = "add", tmp_path / "take.mp3", "--signals", "words"
    assert both(*add).err.startswith("1 added")
    shutil.copy(examples / "unrelated.txt", tmp_path / "take.lrc")
    assert "1 updated" in both(*add).err
    assert "1 unchanged" in both(*add, "--replace").err


def test_two_songs_with_one_id_are_refused_alike(both, songs):
    rows = [
        {"id": "twice", "lyrics": songs["spare-key"]},
        {"id": "twice", "lyrics": songs["monday-shift"]},
        {"id": "twice", "title": "A label for the first"},
    ]
    run = both("add", "-", "--json", stdin="\n".join(map(json.dumps, rows)))
    outcomes = [row.get("status") or row["error"]["code"] for row in run.rows]
    assert (run.status, outcomes) == (1, ["added", "id_taken", "updated"])
    assert both("export", "--where", "id=twice").rows[0]["lyrics"] == songs["spare-key"]


@pytest.mark.parametrize("stream", [False, True], ids=["files", "stdout"])
def test_a_catalogue_moves_whole_from_one_gateway_to_another(
    singable, serve, fitted, tmp_path, stream
):
    old, new = serve(fitted).address, serve(tmp_path / "moved").address
    name = "-" if stream else tmp_path / "all.jsonl"
    exported = singable("export", name, "--server", old)
    assert "8 added" in singable("add", name, "--server", new, stdin=exported.out).err
    assert contents(tmp_path / "moved") == contents(fitted)


def test_a_refused_key_ends_the_run_in_one_line(singable, serve, examples, tmp_path, monkeypatch):
    (tmp_path / "keys").write_text("me read 0123456789abcdef")
    monkeypatch.setenv("SINGABLE_SERVER", serve(api_keys_file=tmp_path / "keys").address)
    run = singable("identify", examples / "catalogue.jsonl", "--json")
    assert (run.status, run.out, run.err) == (1, "", "error: this gateway needs an API key\n")
    monkeypatch.setenv("SINGABLE_API_KEY", "0123456789abcdef")
    assert singable("info", "--json").rows[0]["songs"] == 6
    assert singable("remove", "spare-key").err == "error: this API key lacks the `write` scope\n"
    assert singable("reindex").status == 2


def test_withheld_lyrics_are_not_exported_as_nothing(singable, serve, tmp_path):
    server = "--server", serve(withhold_lyrics=True).address
    run = singable("export", tmp_path / "all.jsonl", *server)
    assert (run.status, (tmp_path / "all.jsonl").exists()) == (1, False)
    assert singable("show", "spare-key", "--json", *server).rows[0]["lines"][0]["text"] is None


@pytest.mark.parametrize(
    "command",
    [
        "list --catalogue a --server b",
        "list --server=",
        "serve --host 0.0.0.0",
        "serve --tls-cert a",
    ],
)
def test_wrong_usage_is_status_2(singable, command):
    assert singable(*command.split()).status == 2


@pytest.mark.slow
def test_the_real_process_logs_json_and_drains_on_sigterm(catalogue, recording):
    command = [sys.executable, "-m", "singable", "serve", "--port=0", "--http-port=0"]
    command += ["--catalogue", catalogue]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        log = map(json.loads, process.stderr)

        def logged(message):
            return next(line for line in log if line["message"] == message)

        def upload():
            yield pb.IdentifyAudioRequest(chunk=recording.read_bytes())
            stub.Info(pb.InfoRequest())  # Behind the upload, so that the gateway has begun it.
            process.send_signal(signal.SIGTERM)
            logged("draining")

        try:
            with grpc.insecure_channel(logged("listening")["grpc"]) as channel:
                logged("ready")
                stub = SingableServiceStub(channel)
                assert stub.IdentifyAudio(upload()).identification.matches[0].id == "night-train"
            assert [line["message"] for line in log] == ["verdict", "request", "stopped"]
            assert process.wait(60) == 0
        finally:
            process.kill()


def test_tunes_are_stored_and_found_in_the_same_way(both, recordings, songs, tmp_path):
    rows = [
        {"id": "reel", "audio": str(recordings["reel"]), "lyrics": songs["spare-key"]},
        {"id": "lost", "audio": str(tmp_path / "lost.mp3"), "lyrics": songs["night-train"]},
    ]
    (tmp_path / "new.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert both("add", tmp_path / "new.jsonl").status == 0
    assert both("add", recordings["jig"], "--signals", "tune").status == 0
    run = both("identify", recordings["version"], "--signals", "tune")
    assert "reel: the same tune, 3 semitones higher" in run.out
    run = both("identify", recordings["version"], "--signals", "tune", "--json")
    assert json.loads(run.out)["matches"][0]["signals"] == ["tune"]
    assert both("identify", recordings["version"], "--signals", "melody").status == 2
