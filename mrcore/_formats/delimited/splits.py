"""Sharing delimited text out among tasks, so that together they read it as one sequential reader would."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from functools import partial
from itertools import pairwise

from mrcore._formats.base import Head, Observation, Schema, Sizing, Split, Table
from mrcore._formats.chunks import Chunk, chunks_of, head_chunk
from mrcore._formats.columns import RECORD, Name
from mrcore._formats.data_types import DataType
from mrcore._formats.delimited.footers import Footer, find_footer
from mrcore._formats.delimited.heads import Shape
from mrcore._formats.delimited.totals import SAMPLE_SIZE, Records, TotalFinder
from mrcore._formats.inference import UNSEEN
from mrcore._io.files import Input, InputFile, InputStream
from mrcore._native.base.byte_reader import ByteReader
from mrcore._native.base.memory import Buffer
from mrcore._native.rows.batch import Source
from mrcore._native.text.exact_reader import count_line_ends, first_rows
from mrcore._native.text.scanner import ROW_LIMIT, Scanner
from mrcore._tuples import NamedTuple
from mrcore.errors import BadRecord

COUNTING_STEP = 4 << 20


class Top(NamedTuple):
    """What stands before a file's first record."""

    size: int
    title_lines: int = 0


class TextLayout(NamedTuple):
    schema: Schema
    shape: Shape
    fields: Mapping[Name, int]
    top: Top
    footer_rows: int | None = 0  # If this is None, a last row that looks like a total is an error.

    @property
    def hides_line_ends(self) -> bool:
        """Tells whether a line end may be inside a row."""
        return bool(self.shape.dialect.quote or self.shape.dialect.escape)

    def total_finder(self) -> TotalFinder:
        return TotalFinder(self.shape, self.schema.conventions.decimal_mark)

    def scanner(self, reader: ByteReader, names: Sequence[Name], stop: int) -> Scanner:
        picks = []
        for name in names:
            column = self.schema.columns.get(name)
            is_nullable = self.schema.is_delimited and not (column and column.default == "")
            picks.append((self.fields[name], not column or column.type is not bytes, is_nullable, f"column {name}"))
        return Scanner(reader, self.shape, picks, stop)


class TextTable(Table):
    def __init__(self, file: Input, layout: TextLayout) -> None:
        self.file, self.layout, self.start = file, layout, layout.top.size
        self.schema = layout.schema

    def own_type(self, name: Name) -> DataType:
        return DataType.of(str)._replace(found=None if name == RECORD else UNSEEN)

    def head(self, size: int) -> Head:
        chunk = head_chunk(self.file, self.start, size, self._whole_rows)
        names = [name for name in self.layout.fields if name != RECORD and name not in self.schema.columns]
        return Head(ChunkSplit(self.layout, chunk, b""), names, chunk.is_last)

    def splits(self, sizing: Sizing) -> Iterator[Split]:
        """Yields at least one split, which counts the lines at the top."""
        if isinstance(self.file, InputStream):
            if self.file.stored:
                return self._as_stored(self.file, self.file.stored).splits(sizing)
            return self._chunk_splits(self.file, sizing)
        read = partial(bytes_of, self.file)
        footer = find_footer(read, self.start, self.file.size, self.layout.shape, self.layout.footer_rows)
        offsets = sizing.offsets(self.start, footer.start) if self.start < footer.start else [self.start] * 2
        if sizing.exact and self.layout.hides_line_ends:
            return self._exact_splits(self.file, offsets, footer)
        return (FileSplit(self.file, self.layout, *ends, ends[0] != self.start, footer) for ends in pairwise(offsets))

    def _chunk_splits(self, stream: InputStream, sizing: Sizing) -> Iterator[Split]:
        first_records = stream.head(self.start + SAMPLE_SIZE)[self.start : self.start + SAMPLE_SIZE]
        for chunk in chunks_of(stream, self.start, sizing, ROW_LIMIT + SAMPLE_SIZE, self._whole_rows, True):
            yield ChunkSplit(self.layout, chunk, first_records)

    def _as_stored(self, stream: InputStream, file: InputFile) -> "TextTable":
        """Returns the same table, with its fields recoded one by one."""
        shape, encoding = self.layout.shape, str(stream.encoding)
        shape = shape._replace(header=shape.header.decode().encode(encoding), encoding=encoding)
        top = self.layout.top._replace(size=len(stream.head()[: self.start].decode()))
        return TextTable(file, self.layout._replace(shape=shape, top=top))

    def _exact_splits(self, file: InputFile, offsets: list[int], footer: Footer) -> Iterator[Split]:
        """Reads through each split to find the next one's start. That is quick beside a Python function on each row."""
        start = self.start
        for stop in offsets[1:]:
            split = FileSplit(file, self.layout, start, stop, False, footer)
            yield copy(split)  # Another thread pickles it, while reading changes this one.
            if stop < footer.start:
                with split.open([]) as scanner:
                    try:
                        while scanner.skip_rows():
                            pass
                    except BadRecord:
                        return  # The split's own task meets this too, and ends the job.
                    start = scanner.position

    def _whole_rows(self, text: Buffer) -> int:
        """Leaves enough for the last split to have the footer, and a sample of the last rows."""
        size, margin, count = len(text), SAMPLE_SIZE, self.layout.footer_rows
        while True:
            text.resize(max(size - margin, 0))
            scanner = self.layout.scanner(ByteReader(self.file.name, text, 0, len(text)), [], len(text))
            scanner.skip_whole_rows()
            text.resize(size)
            if not (count and (cut := scanner.position)):
                return scanner.position
            if len(first_rows(memoryview(text)[cut:], self.layout.shape.dialect, False, min(count, size))) == count:
                return cut
            margin *= 4


def bytes_of(file: InputFile, start: int, stop: int) -> bytes:
    return bytes(memoryview(file.read(start, stop)))


class TextSplit(Split):
    layout: TextLayout
    start: int
    footer: Footer | None = None  # Only an input's last split has one.
    _ended = 0  # The rows that were read ended here.

    def _records(self) -> Records:
        """Returns all the input's. Only a split that has a footer is asked."""
        raise NotImplementedError

    def passed_over(self, source: Source) -> dict[str, int]:
        assert isinstance(source, Scanner)
        is_first, footer = self.start == self.layout.top.size, self.footer or Footer(0)
        return {
            "title_lines": is_first * self.layout.top.title_lines,
            "header_lines": is_first * bool(self.layout.shape.header) + source.header_lines,
            "comment_lines": source.comment_lines + footer.comment_lines,
            "empty_rows": source.empty_rows + footer.empty_rows,
            "footer_lines": footer.footer_lines,
        }

    def observations(self) -> list[Observation]:
        if not self.footer:
            return []
        if self._ended > self.footer.start:
            remedy = "check the number given to --footer, or use --quote none if quotes are plain text here"
            return [Observation.fault(self.footer.start, f"the footer would start inside a quoted field; {remedy}")]
        if self.layout.footer_rows is None and (total := self.layout.total_finder().total_in(self._records())):
            passed = "it and all that follows" if total.rank > 1 else "it"
            remedy = f"use --footer {total.rank} to pass over {passed}, or --footer 0 to read it as a record"
            return [Observation.fault(self.layout.top.size + total.start, f"this line looks like a total; {remedy}")]
        return []


class FileSplit(TextSplit):
    """The rows that start from `start` up to `stop`."""

    def __init__(
        self, file: InputFile, layout: TextLayout, start: int, stop: int, is_guess: bool, footer: Footer
    ) -> None:
        self.file, self.layout, self.start, self.stop, self.is_guess = file, layout, start, stop, is_guess
        self.schema, self.footer = layout.schema, footer if stop >= footer.start else None

    @contextmanager
    def open(self, names: Sequence[Name]) -> Iterator[Scanner]:
        with self.file.reader(self.start - self.is_guess) as reader:
            scanner = self.layout.scanner(reader, names, self.stop)
            if self.is_guess:
                scanner.guess_row_start()
            yield scanner
            self._ended = scanner.position

    def position(self, source: Source) -> int:
        assert isinstance(source, Scanner)
        return source.position

    def _records(self) -> Records:
        top = self.layout.top.size
        return Records(self.file.size - top, lambda start, stop: bytes_of(self.file, top + start, top + stop))

    def starting_at(self, start: int) -> Split:
        split = copy(self)
        split.start, split.is_guess = start, False
        return split

    def locate(self, origin: int) -> str:
        line = 1
        for start in range(0, origin, COUNTING_STEP):
            line += count_line_ends(self.file.read(start, min(start + COUNTING_STEP, origin)))
            line -= start > 0 and bytes_of(self.file, start - 1, start + 1) == b"\r\n"
        return f"{self.file.name}, line {line}"


class ChunkSplit(TextSplit):
    def __init__(self, layout: TextLayout, chunk: Chunk, first_records: bytes) -> None:
        self.start = chunk.start  # Origins seed a total order's sample, so they count from the stream's start.
        self.layout, self.schema, self.chunk = layout, layout.schema, chunk
        if chunk.is_last:
            self.footer = find_footer(self._read, chunk.start, chunk.stop, layout.shape, layout.footer_rows)
            self._first_records = first_records

    def _read(self, start: int, stop: int) -> bytes:
        return bytes(memoryview(self.chunk.data)[start - self.start : stop - self.start])

    def _records(self) -> Records:
        last = memoryview(self.chunk.data)[: self.chunk.stop - self.start]
        return Records.of_ends(self._first_records, last, self.chunk.stop - self.layout.top.size)

    @contextmanager
    def open(self, names: Sequence[Name]) -> Iterator[Scanner]:
        if self.chunk.is_last and len(self.chunk.data) > ROW_LIMIT + SAMPLE_SIZE:
            cause = f"a row past the limit of {ROW_LIMIT >> 20} MiB, or an unclosed quote"
            raise BadRecord(self.start, f"{cause}; use --quote none if quotes are plain text here")
        scanner = self.layout.scanner(self.chunk.reader(), names, self.footer.start if self.footer else self.chunk.stop)
        yield scanner
        self._ended = scanner.position

    def locate(self, origin: int) -> str:
        return self.chunk.locate(origin)
