from collections.abc import Callable, Iterator
from typing import final

from mrcore._native.base.byte_reader import ByteReader
from mrcore._native.hadoop.writables import FieldReader
from mrcore._native.rows.batch import Source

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
class BlockRecords(Source):
    def __init__(
        self,
        width: int,
        keys: FieldReader | None,
        values: FieldReader | None,
        blocks: Iterator[tuple[int, int, int, Callable[[int], object]]],
    ) -> None: ...

def view_at(reader: ByteReader, offset: int, size: int) -> memoryview: ...
