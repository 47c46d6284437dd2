"""API keys: who is calling, and what they may do."""

import hashlib
import hmac
import logging
import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from singable.errors import InvalidInputError, SingableError
from singable.files import read_errors
from singable.gateway.errors import PermissionDeniedError, UnauthenticatedError

log = logging.getLogger(__name__)

SHORTEST_KEY = 16
_HASHED = re.compile("sha256:([0-9a-fA-F]{64})")


class Scope(StrEnum):
    READ = "read"
    WRITE = "write"
    REVIEW = "review"


@dataclass(frozen=True, slots=True)
class Caller:
    """The holder of a key. `name` is None on a gateway without keys."""

    name: str | None
    scopes: frozenset[Scope]

    def require(self, *any_of: Scope) -> None:
        if self.scopes.isdisjoint(any_of):
            names = " or ".join(f"`{scope}`" for scope in any_of)
            raise PermissionDeniedError(f"this API key lacks the {names} scope")


ANYONE = Caller(None, frozenset(Scope))


class Keys:
    """The keys in a file of `NAME SCOPES KEY` lines. With no file, anyone may do anything."""

    def __init__(self, file: Path | None) -> None:
        self._file = file
        self._text = _read(file) if file else ""
        self._callers = _parse(self._text, file)
        if file and not self._callers:
            raise InvalidInputError(f"{file} holds no keys")

    def caller(self, authorization: str | None) -> Caller:
        """The holder of the key in a `Bearer KEY` header."""
        if not self._file:
            return ANYONE
        scheme, _, key = (authorization or "").partition(" ")
        if scheme.lower() != "bearer":
            raise UnauthenticatedError("this gateway needs an API key")
        digest = _digest(key.strip())
        found = [who for known, who in self._callers.items() if hmac.compare_digest(known, digest)]
        if not found:
            raise UnauthenticatedError("the API key is not known")
        return found[0]

    def reload(self) -> None:
        """Reads the file again, so that keys change with no restart. A bad edit is only logged."""
        if not self._file:
            return
        before, self._text = self._text, ""
        try:
            self._text = _read(self._file)
            if self._text != before:
                self._callers = _parse(self._text, self._file)
                log.info("keys reloaded", extra={"facts": {"keys": len(self._callers)}})
        except SingableError as error:
            if self._text != before:
                log.error("The keys are left as they were: %s", error)


def _read(file: Path) -> str:
    with read_errors(file):
        return file.read_text("utf-8-sig", errors="replace")


def _parse(text: str, file: Path | None) -> dict[bytes, Caller]:
    """The callers in the file, by their keys' digests.

    Errors quote nothing from it, since any part of a mistyped line may be the key.
    """
    callers = {}
    for number, line in enumerate(text.splitlines(), start=1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        place, parts = f"{file} line {number}", line.split()
        if len(parts) != 3 or not set(parts[1].split(",")) <= set(Scope):
            raise InvalidInputError(
                f"{place}: write NAME SCOPES KEY, with scopes from {','.join(Scope)}"
            )
        name, scopes, key = parts
        hashed = _HASHED.fullmatch(key)
        if key.startswith("sha256:") and not hashed:
            raise InvalidInputError(f"{place}: `sha256:` takes 64 hexadecimal digits")
        if len(key) < SHORTEST_KEY or not (key.isascii() and key.isprintable()):
            raise InvalidInputError(f"{place}: a key is {SHORTEST_KEY} or more ASCII characters")
        digest = bytes.fromhex(hashed[1]) if hashed else _digest(key)
        if digest in callers:
            raise InvalidInputError(f"{place}: an earlier line has the same key")
        callers[digest] = Caller(name, frozenset(map(Scope, scopes.split(","))))
    return callers


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="replace")).digest()
