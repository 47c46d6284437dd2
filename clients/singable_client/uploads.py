"""A recording of the caller's, as chunks that can be sent again on another try."""

import io
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from singable_client.errors import RequestError
from singable_client.types import Audio
from singable_client.v1 import singable_pb2 as pb
from singable_client.wire import MESSAGE_BYTES


class Upload:
    """A file or bytes to send. Making one raises `RequestError` if the file cannot be read."""

    def __init__(self, audio: Audio) -> None:
        self._audio = audio
        if isinstance(audio, bytes):
            self.recording = pb.Recording(size=len(audio))
        else:
            name = str(audio).encode(errors="replace").decode()
            self.recording = pb.Recording(name=name, size=_size(Path(audio), name))

    def chunks(self) -> Iterator[bytes]:
        audio, left = self._audio, self.recording.size
        # gRPC would swallow an error raised here. The gateway reports the missing bytes instead.
        with (
            suppress(OSError),
            io.BytesIO(audio) if isinstance(audio, bytes) else Path(audio).open("rb") as file,
        ):
            while chunk := file.read(min(left, MESSAGE_BYTES)):
                left -= len(chunk)
                yield chunk


def _size(path: Path, name: str) -> int:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise RequestError("unreadable", f"{name} is not a file")
        path.open("rb").close()
    except (FileNotFoundError, NotADirectoryError, ValueError) as error:
        raise RequestError("not_found", f"{name} does not exist") from error
    except OSError as error:
        raise RequestError("unreadable", f"{name} cannot be read: {error.strerror}") from error
    return status.st_size
