from typing import Any, TypeAlias

from numpy.typing import NDArray

_Packed: TypeAlias = tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]

def kernels() -> tuple[str, ...]: ...
def score(
    kernel: str,
    queries: _Packed,
    songs: _Packed,
    forward: NDArray[Any],
    backward: NDArray[Any],
    threads: int,
    subset: NDArray[Any] | None = None,
    /,
) -> None: ...
def score_sketches(
    kernel: str, query: NDArray[Any], sketches: NDArray[Any], scores: NDArray[Any], threads: int, /
) -> None: ...
