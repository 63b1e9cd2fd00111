"""Sharing delimited text out among tasks, so that together they read it as one sequential reader would."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

from mrcore._formats.base import Schema, Sizing, Split, Table
from mrcore._formats.columns import Name
from mrcore._formats.files import Input, InputFile, InputStream
from mrcore._formats.headers import Dialect
from mrcore._native.batch import Source
from mrcore._native.delimited import count_line_ends
from mrcore._native.memory import Buffer
from mrcore._native.reading import ByteReader
from mrcore._native.scanner import ROW_LIMIT, Scanner
from mrcore.errors import BadRecord

COUNTING_STEP = 4 << 20


class TextLayout(NamedTuple):
    schema: Schema
    dialect: Dialect
    width: int
    fields: Mapping[Name, int]

    def scanner(self, reader: ByteReader, names: Sequence[Name], stop: int) -> Scanner:
        binary = {name for name, column in self.schema.columns.items() if column.type is bytes}
        picks = [(self.fields[name], name not in binary, f"column {name}") for name in names]
        return Scanner(reader, self.dialect, self.width, picks, stop)


class TextTable(Table):
    def __init__(self, file: Input, layout: TextLayout, start: int) -> None:
        self.file, self.layout, self.start = file, layout, start
        self.schema = layout.schema

    def splits(self, sizing: Sizing) -> Iterator[Split]:
        if isinstance(self.file, InputStream):
            return self._chunks(self.file, sizing.chunk)
        dialect = self.layout.dialect
        offsets = sizing.offsets(self.start, self.file.size)
        if sizing.exact and (dialect.quote or dialect.escape):
            return self._exact_splits(self.file, offsets)
        return (FileSplit(self.file, self.layout, *ends, ends[0] != self.start) for ends in pairwise(offsets))

    def _exact_splits(self, file: InputFile, offsets: list[int]) -> Iterator[Split]:
        """Reads through each split to find the next one's start. That is quick beside a Python function on each row."""
        start = self.start
        for stop in offsets[1:]:
            yield (split := FileSplit(file, self.layout, start, stop, False))
            if stop < file.size:
                with split.open([]) as scanner:
                    try:
                        while scanner.skip_rows():
                            pass
                    except BadRecord:
                        return  # the split's own task meets this too, and ends the job
                    start = scanner.position

    def _chunks(self, stream: InputStream, size: int) -> Iterator[Split]:
        scratch = Buffer()
        data, offset = stream.read(size), self.start
        line, data = len(data[: self.start].splitlines()) + 1, data[self.start :]
        line -= self.start > 0 and stream.head()[self.start - 1] not in b"\r\n"  # only a BOM came before
        while len(data) <= ROW_LIMIT and (more := stream.read(max(size, len(data)))):
            data += more
            scratch.resize(0)
            scratch.extend(data)
            scanner = self.layout.scanner(ByteReader(stream.name, scratch, 0, len(data)), [], len(data))
            scanner.skip_whole_rows()
            if whole := scanner.position:
                yield ChunkSplit(stream.name, self.layout, data[:whole], offset, line)
                scratch.resize(whole)
                offset, line, data = offset + whole, line + count_line_ends(scratch), data[whole:]
        yield ChunkSplit(stream.name, self.layout, data, offset, line, is_cut_off=len(data) > ROW_LIMIT)


class FileSplit(Split):
    """The rows that start from `start` up to `stop`."""

    def __init__(self, file: InputFile, layout: TextLayout, start: int, stop: int, is_guess: bool) -> None:
        self.file, self.layout, self.start, self.stop, self.is_guess = file, layout, start, stop, is_guess
        self.schema = layout.schema

    @contextmanager
    def open(self, names: Sequence[Name]) -> Iterator[Scanner]:
        with self.file.reader(self.start - self.is_guess) as reader:
            scanner = self.layout.scanner(reader, names, self.stop)
            if self.is_guess:
                scanner.guess_row_start()
            yield scanner

    def position(self, source: Source) -> int:
        assert isinstance(source, Scanner)
        return source.position

    def starting_at(self, start: int) -> Split:
        return FileSplit(self.file, self.layout, start, self.stop, False)

    def locate(self, origin: int) -> str:
        line = 1
        for start in range(0, origin, COUNTING_STEP):
            line += count_line_ends(self.file.read(start, min(start + COUNTING_STEP, origin)))
            line -= start > 0 and bytes(memoryview(self.file.read(start - 1, start + 1))) == b"\r\n"
        return f"{self.file.name}, line {line}"


class ChunkSplit(Split):
    """Whole rows from a stream. One that `is_cut_off` is the start of a row past the limit."""

    def __init__(
        self, name: str, layout: TextLayout, data: bytes, start: int, first_line: int, is_cut_off: bool = False
    ) -> None:
        self.start = start  # in the stream: origins seed a total order's sample, so they must not depend on the cuts
        self.name, self.layout, self.first_line, self.is_cut_off = name, layout, first_line, is_cut_off
        self.data = b"" if is_cut_off else data
        self.schema = layout.schema

    @contextmanager
    def open(self, names: Sequence[Name]) -> Iterator[Scanner]:
        if self.is_cut_off:
            raise BadRecord(self.start, f"a row past the limit of {ROW_LIMIT >> 20} MiB, or an unclosed quote")
        stop = self.start + len(self.data)
        yield self.layout.scanner(ByteReader(self.name, self._buffer(len(self.data)), self.start, stop), names, stop)

    def locate(self, origin: int) -> str:
        return f"{self.name}, line {self.first_line + count_line_ends(self._buffer(origin - self.start))}"

    def _buffer(self, size: int) -> Buffer:
        buffer = Buffer(size + 1)
        buffer.extend(memoryview(self.data)[:size])
        return buffer
