"""Making a Parquet file of chunks that were encoded apart, which lets columns be encoded side by side.

Chunks are copied as they are, and only the offsets in their descriptions and page indexes change.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from mrcore._formats.parquet.chunks import GROWTH, Strip, moved
from mrcore._io.codecs import Write
from mrcore._io.writing import FileSeries
from mrcore._native.base.memory import Buffer
from mrcore._native.parquet.layout import PARQUET_MAGIC, Chunk, Details, File, Group, Location, OffsetIndex, Order, tail
from mrcore._native.parquet.thrift import Kind, Struct, list_head
from mrcore._tuples import NamedTuple

HELD_INDEXES = 4 << 20  # Page indexes stand before the footer, unless there are more bytes of them than this.
WRITE_SIZE = 1 << 20  # Smaller pieces are joined to this size.


class Unindexed(NamedTuple):
    """A row group whose pages have been written, and whose page indexes have not."""

    group: Struct
    chunks: list[bytes]
    indexes: dict[int, list[bytes]]  # Each kind of index has one for each chunk, which may be empty.


class Stitcher:
    """The rows are sorted by the leaves in `order`, each of which may descend. The `unordered` get no statistics."""

    def __init__(self, write: Write, order: Sequence[tuple[int, bool]], unordered: Collection[int]) -> None:
        self._write, self._unordered = write, unordered
        self._unwritten, self._size = Buffer(), 0
        self._append(PARQUET_MAGIC)
        self._order = [sorting_column(leaf, descends) for leaf, descends in order]
        self._groups: list[bytes] = []
        self._unindexed, self._index_size = list[Unindexed](), 0
        self.rows = 0

    def _append(self, data: Any) -> None:
        self._size += len(data)
        if len(self._unwritten) + len(data) > WRITE_SIZE:
            self._flush()
        if len(data) > WRITE_SIZE:
            self._write(data)
        else:
            self._unwritten.extend(data)

    def _flush(self) -> None:
        if self._unwritten:
            self._write(self._unwritten)
            self._unwritten.resize(0)

    def add(self, strips: Iterable[Strip]) -> None:
        """Adds a row group."""
        start, rows, size = self._size, 0, 0
        group, chunks, indexes = added = Unindexed(Struct(), [], {Chunk.COLUMN_INDEX: [], Chunk.OFFSET_INDEX: []})
        for strip in strips:
            for description, pages, locations, column_index in strip.chunks:
                details = Struct(description)
                if len(chunks) in self._unordered:
                    details, column_index = details.drop(Details.STATISTICS), b""
                chunk = Struct().put(Chunk.OFFSET, Kind.I64, 0)  # The format requires this field, and has given it up.
                chunks.append(bytes(chunk.put(Chunk.DETAILS, Kind.STRUCT, moved(details, self._size))))
                indexes[Chunk.COLUMN_INDEX].append(column_index)
                indexes[Chunk.OFFSET_INDEX].append(located := offset_index(locations, self._size))
                self._index_size += len(column_index) + len(located)
                size += details[Details.SIZE]
                for page in pages:
                    self._append(page)
            rows = strip.rows
        numbers = {Group.SIZE: size, Group.ROWS: rows, Group.OFFSET: start, Group.STORED_SIZE: self._size - start}
        for field, number in numbers.items():
            group.put(field, Kind.I64, number)
        if self._order:
            group.put_items(Group.ORDER, self._order)
        self._unindexed.append(added)
        self.rows += rows
        if self._index_size > HELD_INDEXES:
            self._write_indexes()

    def _write_indexes(self) -> None:
        """Readers fetch all of a kind at once, so those are kept together."""
        for field in Chunk.COLUMN_INDEX, Chunk.OFFSET_INDEX:
            for _, chunks, indexes in self._unindexed:
                offset = self._size
                for place, index in enumerate(indexes[field]):
                    if index:
                        chunk = Struct(chunks[place]).put(field, Kind.I64, offset)
                        chunks[place], offset = bytes(chunk.put(field + 1, Kind.I32, len(index))), offset + len(index)
                self._append(b"".join(indexes[field]))
        self._groups += [bytes(group.put_items(Group.CHUNKS, chunks)) for group, chunks, _ in self._unindexed]
        self._unindexed, self._index_size = [], 0

    def finish(self, footer: Struct) -> None:
        """`footer` is that of an empty file with all the columns."""
        self._write_indexes()
        start, empty = self._size, bytes(footer.put(File.ROWS, Kind.I64, self.rows).put_items(File.GROUPS, []))
        [at] = Struct(empty).bounds(File.GROUPS)
        # The row groups' descriptions may be large, so they are not joined.
        for part in empty[: at - len(list_head(0))], list_head(len(self._groups)), *self._groups, empty[at:]:
            self._append(part)
        self._append(tail(self._size - start))
        self._flush()


class RollingStitcher:
    """Does as a Stitcher, and goes on in a new file before a row group would take one past the limit."""

    def __init__(self, files: FileSeries, begin: Callable[[Write], Stitcher], footer: Callable[[int], Struct]) -> None:
        self._files, self._begin, self._footer = files, begin, footer
        self._stitcher = begin(files.write)
        self._size = self._empty_size = len(bytes(footer(1 << 62))) + GROWTH

    @property
    def rows(self) -> int:
        return self._stitcher.rows

    def add(self, strips: Iterable[Strip]) -> None:
        strips = list(strips)
        size = GROWTH + sum(chunk.size_bound for strip in strips for chunk in strip.chunks)
        if self.rows and self._size + size > self._files.limit:
            self.finish(self._footer(self.rows))
            self._files.roll()
            self._stitcher, self._size = self._begin(self._files.write), self._empty_size
        self._stitcher.add(strips)
        self._size += size

    def finish(self, footer: Struct) -> None:
        self._stitcher.finish(footer)


def offset_index(locations: Sequence[tuple[int, int, int]], start: int) -> bytes:
    pages = []
    for offset, size, first_row in locations:
        page = Struct().put(Location.OFFSET, Kind.I64, start + offset).put(Location.SIZE, Kind.I32, size)
        pages.append(bytes(page.put(Location.FIRST_ROW, Kind.I64, first_row)))
    return bytes(Struct().put_items(OffsetIndex.LOCATIONS, pages)) if pages else b""


def sorting_column(leaf: int, descends: bool) -> bytes:
    """None comes first in a key, and so last in one that descends."""
    column = Struct().put(Order.LEAF, Kind.I32, leaf)
    for field, is_so in (Order.DESCENDS, descends), (Order.NULLS_FIRST, not descends):
        column.put(field, Kind.TRUE if is_so else Kind.FALSE, is_so)
    return bytes(column)
