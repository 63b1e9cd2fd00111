"""Sharing delimited text out among tasks, so that together they read it as one sequential reader would."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

from mrcore._formats.base import Clue, Precedent, Schema, Sizing, Split, Table
from mrcore._formats.chunks import Chunk, chunks_of
from mrcore._formats.column_types import ColumnType
from mrcore._formats.columns import Name
from mrcore._formats.delimited.headers import looks_like_total, may_be_total
from mrcore._formats.delimited.heads import Dialect
from mrcore._io.files import Input, InputFile, InputStream
from mrcore._native.base.byte_reader import ByteReader
from mrcore._native.base.memory import Buffer
from mrcore._native.rows.batch import Source
from mrcore._native.text.exact_reader import count_line_ends, first_rows
from mrcore._native.text.scanner import ROW_LIMIT, Scanner
from mrcore.errors import BadRecord

COUNTING_STEP = 4 << 20
TAIL_SIZE, TAIL_ROWS = 4 << 10, 3  # A total is sought in these.


class Shape(NamedTuple):
    """What a table's rows look like. row_shapes.pxd says what each field means."""

    dialect: Dialect
    columns: int
    has_end_delimiter: bool = False
    is_ragged: bool = False
    header: bytes = b""
    drops_headers: bool = False
    encoding: str | None = None  # The text is in this encoding of single bytes, and not in UTF-8.


class Top(NamedTuple):
    """What stands before a file's first record."""

    size: int
    title_lines: int = 0
    doubts: Sequence[Clue] = ()


class TextLayout(NamedTuple):
    schema: Schema
    shape: Shape
    fields: Mapping[Name, int]
    top: Top

    @property
    def hides_line_ends(self) -> bool:
        """Tells whether a line end may be inside a row."""
        return bool(self.shape.dialect.quote or self.shape.dialect.escape)

    def scanner(self, reader: ByteReader, names: Sequence[Name], stop: int) -> Scanner:
        binary = {name for name, column in self.schema.columns.items() if column.type is bytes}
        picks = [(self.fields[name], name not in binary, f"column {name}") for name in names]
        return Scanner(reader, self.shape, picks, stop)


class TextTable(Table):
    top: bytes | None = None  # These are the bytes before the first record, if they left no doubt.

    def __init__(self, file: Input, layout: TextLayout) -> None:
        self.file, self.layout, self.start = file, layout, layout.top.size
        self.schema = layout.schema

    def own_type(self, name: Name) -> ColumnType:
        return ColumnType.of(str)._replace(is_untyped=True)

    def precedent(self, is_only_format: bool) -> Precedent | None:
        from mrcore._formats.delimited.precedents import SameTop

        return SameTop(self.layout, self.top) if self.top or (self.top is not None and is_only_format) else None

    def splits(self, sizing: Sizing) -> Iterator[Split]:
        """Yields at least one split, which counts the lines at the top."""
        if isinstance(self.file, InputStream):
            if self.file.stored:
                return self._as_stored(self.file, self.file.stored).splits(sizing)
            chunks = chunks_of(self.file, self.start, sizing, ROW_LIMIT + TAIL_SIZE, self._whole_rows, True)
            return (ChunkSplit(self.layout, chunk) for chunk in chunks)
        offsets = sizing.offsets(self.start, self.file.size) if self.start < self.file.size else [self.start] * 2
        if sizing.exact and self.layout.hides_line_ends:
            return self._exact_splits(self.file, offsets)
        return (FileSplit(self.file, self.layout, *ends, ends[0] != self.start) for ends in pairwise(offsets))

    def _as_stored(self, stream: InputStream, file: InputFile) -> "TextTable":
        """Returns the same table, with its fields recoded one by one."""
        shape, encoding = self.layout.shape, str(stream.encoding)
        shape = shape._replace(header=shape.header.decode().encode(encoding), encoding=encoding)
        top = self.layout.top._replace(size=len(stream.head()[: self.start].decode()))
        return TextTable(file, self.layout._replace(shape=shape, top=top))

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
                        return  # The split's own task meets this too, and ends the job.
                    start = scanner.position

    def _whole_rows(self, text: Buffer) -> int:
        size = len(text)
        text.resize(max(size - TAIL_SIZE, 0))  # The last split is to have the last few rows.
        scanner = self.layout.scanner(ByteReader(self.file.name, text, 0, len(text)), [], len(text))
        scanner.skip_whole_rows()
        text.resize(size)
        return scanner.position


class TextSplit(Split):
    layout: TextLayout
    start: int

    @abstractmethod
    def _tail(self) -> tuple[int, bytes]:
        """Returns the offset and the bytes of the input's end, if this split has that."""

    def passed_over(self, source: Source) -> dict[str, int]:
        assert isinstance(source, Scanner)
        is_first = self.start == self.layout.top.size
        return {
            "title_lines": is_first * self.layout.top.title_lines,
            "header_lines": is_first * bool(self.layout.shape.header) + source.header_lines,
            "comment_lines": source.comment_lines,
        }

    def clues(self) -> list[Clue]:
        clues = list(self.layout.top.doubts if self.start == self.layout.top.size else ())
        offset, tail = self._tail() if self.layout.shape.columns > 1 else (0, b"")
        filled: list[tuple[int, bytes]] = []
        start = offset + len(tail)
        for line in reversed(tail.splitlines(keepends=True)):
            start -= len(line)
            if line.strip():
                filled.insert(0, (start, line))
                if len(filled) > TAIL_ROWS:
                    break
        before: list[str] = []
        may_end_in_total = any(may_be_total(line, self.layout.shape.dialect) for _, line in filled[-TAIL_ROWS:])
        for start, line in filled if may_end_in_total else ():
            for _, _, row in first_rows(line, self.layout.shape.dialect, True, 1):
                if before and looks_like_total(row, before):
                    cause = "this line looks like a total, and is read as a record; remove it, or use --comment"
                    clues.append(Clue.doubt(start, "total", cause))
                before = row
        return clues


class FileSplit(TextSplit):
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

    def _tail(self) -> tuple[int, bytes]:
        start = max(self.layout.top.size, self.file.size - TAIL_SIZE)
        return start, bytes(memoryview(self.file.read(start, self.file.size))) if self.stop == self.file.size else b""

    def starting_at(self, start: int) -> Split:
        from copy import copy

        split = copy(self)
        split.start, split.is_guess = start, False
        return split

    def locate(self, origin: int) -> str:
        line = 1
        for start in range(0, origin, COUNTING_STEP):
            line += count_line_ends(self.file.read(start, min(start + COUNTING_STEP, origin)))
            line -= start > 0 and bytes(memoryview(self.file.read(start - 1, start + 1))) == b"\r\n"
        return f"{self.file.name}, line {line}"


class ChunkSplit(TextSplit):
    def __init__(self, layout: TextLayout, chunk: Chunk) -> None:
        self.start = chunk.start  # Origins seed a total order's sample, so they count from the stream's start.
        self.layout, self.schema, self.chunk = layout, layout.schema, chunk

    def _tail(self) -> tuple[int, bytes]:
        start = max(self.chunk.stop - TAIL_SIZE, self.start)
        tail = memoryview(self.chunk.data)[start - self.start : self.chunk.stop - self.start]
        return start, bytes(tail) if self.chunk.is_last else b""

    @contextmanager
    def open(self, names: Sequence[Name]) -> Iterator[Scanner]:
        if self.chunk.is_last and len(self.chunk.data) > ROW_LIMIT + TAIL_SIZE:
            cause = f"a row past the limit of {ROW_LIMIT >> 20} MiB, or an unclosed quote"
            raise BadRecord(self.start, f"{cause}; use --quote none if quotes are plain text here")
        yield self.layout.scanner(self.chunk.reader(), names, self.chunk.stop)

    def locate(self, origin: int) -> str:
        return self.chunk.locate(origin)
