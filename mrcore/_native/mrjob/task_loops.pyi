from collections.abc import Callable, Iterable, Iterator
from typing import Any, final

from mrcore._native.base.memory import Buffer

_Pair = tuple[Any, Any]

def read_pairs(pieces: Iterable[bytes], read: Callable[[bytes], _Pair], protocol: str | None) -> Iterator[_Pair]: ...
def drain(out: Buffer) -> bytes: ...
def write_pairs(pairs: Iterable[_Pair], write_line: Callable[[Any, Any], object]) -> None: ...
def emitted(function: Callable[[Any, Any], Iterable[_Pair] | None], pairs: Iterable[_Pair]) -> Iterator[_Pair]: ...
def grouped(pairs: Iterable[_Pair]) -> Iterator[tuple[Any, Iterator[Any]]]: ...

@final
class PairWriter:
    def __init__(
        self,
        out: Buffer,
        limit: int,
        flush: Callable[[], object],
        write: Callable[[Any, Any], bytes],
        protocol: str | None,
    ) -> None: ...
    def write_line(self, key: Any, value: Any) -> None: ...
