from collections.abc import Callable, Iterator
from typing import final

from mrcore._native.batch import Source
from mrcore._native.reading import ByteReader
from mrcore._native.writables import FieldReader

ORIGINS_PER_BLOCK: int

@final
class RecordSource(Source):
    def __init__(
        self,
        width: int,
        keys: FieldReader | None,
        values: FieldReader | None,
        reader: ByteReader,
        stop: int,
        sync: bytes,
        expand: Callable[[bytes], bytearray] | None,
    ) -> None: ...
    @property
    def offset(self) -> int: ...

@final
class BlockSource(Source):
    def __init__(
        self,
        width: int,
        keys: FieldReader | None,
        values: FieldReader | None,
        blocks: Iterator[tuple[int, int, int, Callable[[int], object]]],
    ) -> None: ...

def view_at(reader: ByteReader, offset: int, size: int) -> memoryview: ...
