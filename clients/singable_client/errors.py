"""The one exception that the client raises for a request that failed."""

from typing import Any, Self

import grpc

from singable_client.wire import ERROR_CODE, REQUEST_ID


class RequestError(Exception):
    """A request that failed.

    `code` is stable: the gateway's own, or else the gRPC status in lower case. `status` is None if
    no call failed: a file could not be read, or a song was not stored.
    """

    def __init__(
        self,
        code: str,
        message: str,
        status: grpc.StatusCode | None = None,
        request_id: str | None = None,
    ) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.status = status
        self.request_id = request_id

    def __str__(self) -> str:
        return self.message

    @property
    def transient(self) -> bool:
        """Whether the same request may succeed a little later."""
        return self.status is grpc.StatusCode.UNAVAILABLE or self.code == "overloaded"

    @classmethod
    def of(cls, error: grpc.RpcError, server: str) -> Self:
        pairs: Any = error.trailing_metadata() or ()
        trailers: dict[str, str] = dict(pairs)
        status, message = error.code(), error.details() or ""
        if code := trailers.get(ERROR_CODE):
            return cls(code, message, status, trailers.get(REQUEST_ID))
        if status is grpc.StatusCode.RESOURCE_EXHAUSTED and "larger than max" in message:
            return cls("limit_exceeded", f"the request is too large for {server}", status)
        return cls(status.name.lower(), f"no answer from {server}: {message}", status)
