"""`once`: a model, or anything else that is slow to open, is opened by its first user."""

from collections.abc import Callable
from threading import Lock
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

T = TypeVar("T")


class once(Generic[T]):
    """A cached property that one thread builds, with a lock for each object and property."""

    def __init__(self, build: Callable[[Any], T]) -> None:
        self._build, self.__doc__ = build, build.__doc__

    def __get__(self, owner: object, _type: object = None) -> T:
        if owner is None:
            return cast(T, self)
        name, values = self._build.__name__, vars(owner)
        with values.setdefault(f"_{name}_lock", Lock()):
            if name not in values:
                values[name] = self._build(owner)
            return cast(T, values[name])

    if TYPE_CHECKING:  # A value may be put in its place, which at run time needs no method.

        def __set__(self, owner: object, value: T) -> None: ...
