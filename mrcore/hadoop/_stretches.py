"""Cutting an input at marks, so that each stretch can be read on its own."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mrcore._formats.base import Sizing
from mrcore._io.files import Input, InputFile, InputStream
from mrcore._native.base.byte_reader import ByteReader
from mrcore._native.base.memory import Buffer
from mrcore._native.hadoop.writables import RECORD_LIMIT
from mrcore._tuples import NamedTuple
from mrcore.errors import InputError

SEARCH_STEP = 128 << 10


class Held(NamedTuple):
    """Holds part of a stream, to be read as an InputFile is."""

    name: str
    start: int
    data: bytes
    size: int  # This is where the stream ends, if it ends with this part. Otherwise it is any later offset.

    @contextmanager
    def reader(self, start: int) -> Iterator[ByteReader]:
        buffer = Buffer()
        buffer.extend(memoryview(self.data)[start - self.start :])
        yield ByteReader(self.name, buffer, start, self.size)


class Stretch(NamedTuple):
    file: InputFile | Held
    start: int
    stop: int


class Boundaries(NamedTuple):
    """Says where an input may be cut. Both functions give an index, or a negative number if there is no mark."""

    first: Callable[[bytes], int]
    last: Callable[[bytearray], int]
    overlap: int  # A mark may reach this far into the next bytes.
    fault: str  # This is the message for a stream that goes on too long without a mark.


def stretches(file: Input, start: int, marks: Boundaries, sizing: Sizing) -> Iterator[Stretch]:
    if isinstance(file, InputStream):
        yield from held_stretches(file, start, marks, sizing.chunk)
        return
    for aim in sizing.offsets(start, file.size)[1:]:
        if aim > start:
            stop = next_mark(file, aim, marks)
            yield Stretch(file, start, stop)
            start = stop


def next_mark(file: InputFile, start: int, marks: Boundaries) -> int:
    for at in range(start, file.size, SEARCH_STEP):
        found = marks.first(bytes(file.read(at, min(at + SEARCH_STEP + marks.overlap, file.size))))
        if found >= 0:
            return at + found
    return file.size


def held_stretches(stream: InputStream, start: int, marks: Boundaries, size: int) -> Iterator[Stretch]:
    data = bytearray(stream.read(size)[start:])
    while more := stream.read(max(size, len(data) // 4)):
        if len(data) > RECORD_LIMIT:
            raise InputError(f"{stream.name}, offset {start}: {marks.fault}")
        data += more
        if (cut := marks.last(data)) > 0:
            held = Held(stream.name, start, bytes(memoryview(data)[:cut]), start + cut + 1)
            del data[:cut]
            yield Stretch(held, start, start + cut)
            start += cut
    yield Stretch(Held(stream.name, start, bytes(data), start + len(data)), start, start + len(data))
