from collections.abc import Iterable
from typing import final

from mrcore._native.batch import Source
from mrcore._native.reading import ByteReader

@final
class KeyValueSource(Source):
    def __init__(self, reader: ByteReader, stop: int, picks: Iterable[tuple[int, bool]]) -> None: ...
