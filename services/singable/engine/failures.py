"""The rule by which a bad input fails alone, while the others go on."""

from collections.abc import Callable
from typing import TypeVar

from singable.errors import FATAL_ERRORS, SingableError
from singable.sources import Failure

T = TypeVar("T")
R = TypeVar("R")


def attempt(work: Callable[[T], R], item: T | Failure) -> R | Failure:
    """`work(item)`, for a song or a name. An error is its `Failure`, unless all would meet it."""
    try:
        return item if isinstance(item, Failure) else work(item)
    except FATAL_ERRORS:
        raise
    except SingableError as error:
        return Failure(getattr(item, "id", str(item)), error)
