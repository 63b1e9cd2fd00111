"""The compressed parts of a SequenceFile: its blocks, or each record's value."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from mrcore._io.codecs import AT_ONCE, Bytes, Codec
from mrcore._native.base.byte_reader import ByteReader
from mrcore._native.hadoop.sequence_reading import view_at
from mrcore._native.hadoop.writables import RECORD_LIMIT
from mrcore.errors import Damaged
from mrcore.hadoop._header import MAX_VINT, HeaderReader
from mrcore.hadoop._stretches import Stretch

ExpandedBuffer = bytearray | Iterator[Bytes]
BUFFERS = 4  # A block holds key lengths, keys, value lengths and values.


class Blocks(Iterator[tuple[int, int, int, Callable[[int], ExpandedBuffer]]]):
    """Iterates over a stretch's blocks, as BlockRecords takes them. `offset` is that of the one being read."""

    def __init__(self, reader: ByteReader, stretch: Stretch, sync: bytes, codec: Codec) -> None:
        self._reader, self._sync, self._codec = reader, sync, codec
        self._stop, self._is_last = stretch.stop, stretch.stop == stretch.file.size
        self.offset = self._at = stretch.start

    def __next__(self) -> tuple[int, int, int, Callable[[int], ExpandedBuffer]]:
        if self._at == self._stop:
            raise StopIteration
        self.offset = self._at
        try:
            if view_at(self._reader, self._skip(len(self._sync)), len(self._sync)) != self._sync:
                raise Damaged("the sync mark is damaged")
            records, spans = self._length(), []
            for _ in range(BUFFERS):
                size = self._length()
                spans.append((self._skip(size), size))
        except EOFError:
            if self._is_last:
                raise Damaged("the block is cut short, or a length in it is damaged") from None
            raise Damaged(f"the block runs over the sync mark at offset {self._stop}") from None
        return self.offset, self._at - self.offset, records, lambda number: self._expand(*spans[number])

    def _skip(self, size: int) -> int:
        """Skips `size` bytes, and returns where they start."""
        if size > self._stop - self._at:
            raise EOFError
        self._at += size
        return self._at - size

    def _length(self) -> int:
        cursor = HeaderReader(view_at(self._reader, self._at, MAX_VINT))
        number = cursor.length()
        self._skip(cursor.at)
        return number

    def _expand(self, start: int, size: int) -> ExpandedBuffer:
        """Expands a buffer. One of the usual size comes whole, so its checksum is seen before any of its records."""
        if size <= AT_ONCE and (whole := self._codec.expand_at_once(view_at(self._reader, start, size))) is not None:
            return whole
        stop = start + size

        def read(size: int) -> bytes:
            nonlocal start
            data = bytes(view_at(self._reader, start, min(size, stop - start)))
            start += len(data)
            return data

        whole, pieces = bytearray(), self._codec.expand(read)
        for piece in pieces:
            whole += piece
            if len(whole) > AT_ONCE:
                return chain(iter([whole]), pieces)
        return whole


def value_expander(codec: Codec | None) -> Callable[[bytes], bytearray] | None:
    return partial(expand_value, codec) if codec else None


def expand_value(codec: Codec, stored: bytes) -> bytearray:
    if (value := codec.expand_at_once(stored)) is None:
        value = bytearray()
        for piece in codec.expand(io.BytesIO(stored).read):
            if len(value) + len(piece) > RECORD_LIMIT:
                raise Damaged(f"a record is past the limit of {RECORD_LIMIT >> 20} MiB")
            value += piece
    return value
