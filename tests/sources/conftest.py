import av
import numpy as np
import pytest

CODECS = {"wav": "pcm_s16le", "aiff": "pcm_s16be", "wv": "wavpack"}
CODECS |= {"mp3": "libmp3lame", "m4a": "aac", "flac": "flac", "opus": "libopus", "wma": "wmav2"}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Writes files into the working directory: text as UTF-8, bytes as they are."""
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path.resolve()

    return write


@pytest.fixture
def track(folder, tmp_path):
    """Writes a silent recording with these tags, and if it has `words`, an LRC file beside it."""

    def write(name, words=None, seconds=0.1, **tags):
        folder({name: b""})
        path = tmp_path / name
        silence = np.zeros((1, int(48_000 * seconds)), np.float32)
        frame = av.AudioFrame.from_ndarray(silence, "flt", "mono")
        frame.rate, frame.pts = 48_000, 0
        with av.open(path, "w") as container:
            container.metadata.update(tags)
            stream = container.add_stream(CODECS[path.suffix[1:]], rate=48_000, layout="mono")
            stream.bit_rate = 64_000
            container.mux([*stream.encode(frame), *stream.encode(None)])
        if words:
            path.with_suffix(".lrc").write_text(words, encoding="utf-8")
        return path

    return write
