from collections.abc import Iterable
from typing import final

from mrcore._native.base.byte_reader import ByteReader
from mrcore._native.rows.batch import Source

@final
class KeyValueSource(Source):
    def __init__(self, reader: ByteReader, stop: int, picks: Iterable[tuple[int, bool]]) -> None: ...
