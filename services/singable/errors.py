"""Every failure that a user can cause or mend. Each has a stable code and a one-line message."""


class SingableError(Exception):
    """The base of all expected failures. `code` is stable; the message names the cause."""

    code = "error"


class InputNotFoundError(SingableError):
    code = "not_found"


class EmptyInputError(SingableError):
    code = "empty"


class UnreadableInputError(SingableError):
    code = "unreadable"


class UnwritableOutputError(SingableError):
    code = "unwritable"


class InvalidInputError(SingableError):
    """The input was read, but says something that cannot be used."""

    code = "invalid"


class UnknownFieldError(InvalidInputError):
    """A `--where` filter names a field that no song has."""

    code = "unknown_field"


class LimitExceededError(SingableError):
    code = "limit_exceeded"


class NoLyricsError(SingableError):
    code = "no_lyrics"


class IdTakenError(SingableError):
    code = "id_taken"


class BlockedError(SingableError):
    """The song was taken down with `remove --block`."""

    code = "blocked"


class SongNotFoundError(SingableError):
    code = "song_not_found"


class CatalogueError(SingableError):
    code = "catalogue"


class NoCatalogueError(CatalogueError):
    code = "no_catalogue"


class CatalogueChangedError(CatalogueError):
    """What a search was about to read has been rewritten since it began."""


class ModelUnavailableError(SingableError):
    code = "model_unavailable"


class ClusterError(SingableError):
    code = "cluster"


class WorkerLostError(SingableError):
    code = "worker_lost"


class CancelledError(SingableError):
    code = "cancelled"


class RevisionNotReachedError(SingableError):
    code = "revision_not_reached"


# No fault of one input's: every other input would fail the same way, so a run stops.
FATAL_ERRORS = (CatalogueError, ModelUnavailableError, CancelledError, UnknownFieldError)
