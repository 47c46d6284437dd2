"""Lists that are sent a page at a time."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Iterable
from typing import TypeVar

from google.protobuf.message import Message

from singable.errors import InvalidInputError

AnyMessage = TypeVar("AnyMessage", bound=Message)

LARGEST_PAGE = 1000
PAGE_BYTES = 2**21  # Well below the 4 MiB that clients accept by default.


def first_page(
    messages: Iterable[AnyMessage], id_of: Callable[[AnyMessage], str], most: int = LARGEST_PAGE
) -> tuple[list[AnyMessage], str]:
    """The messages that fit one reply, and the token of the next page, or "" if there is none."""
    page: list[AnyMessage] = []
    size = 0
    for message in messages:
        size += message.ByteSize()
        if len(page) == most or (page and size > PAGE_BYTES):
            # It outlasts the removal of its song, and is not empty even for an empty id.
            return page, urlsafe_b64encode(id_of(page[-1]).encode()).decode() or "="
        page.append(message)
    return page, ""


def last_id(page_token: str) -> str | None:
    """The id behind which a page begins."""
    try:
        return urlsafe_b64decode(page_token).decode() if page_token else None
    except ValueError as error:
        raise InvalidInputError("`page_token` is not one of ours") from error
