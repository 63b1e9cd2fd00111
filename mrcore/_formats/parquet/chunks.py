"""Encoded column chunks, as they wait for their place in a file."""

from collections.abc import Iterable, Sequence
from typing import Any

from mrcore._native.parquet.layout import PARQUET_MAGIC, TAIL_SIZE, Chunk, Details, File, Group, Location, OffsetIndex
from mrcore._native.parquet.thrift import Kind, Struct
from mrcore._tuples import NamedTuple

LOCATION_SIZE, GROWTH = 32, 96  # A page's location takes less than the first, and a chunk's offsets than the second.


class EncodedChunk(NamedTuple):
    """Its offsets count from its own start."""

    details: bytes
    pages: Sequence[Any]  # These buffers hold its bytes between them.
    locations: Sequence[tuple[int, int, int]]  # Each data page has its offset, its size and its first row.
    column_index: bytes

    @property
    def size_bound(self) -> int:
        """The most that it adds to a file."""
        description = len(self.details) + len(self.column_index) + LOCATION_SIZE * len(self.locations) + GROWTH
        return sum(map(len, self.pages)) + description


class Strip(NamedTuple):
    """The chunks of some neighbouring columns of a row group."""

    chunks: Iterable[EncodedChunk]
    rows: int


def footer_of(file: Any) -> Struct:
    data = memoryview(file).cast("B")
    start = len(data) - TAIL_SIZE - int.from_bytes(data[-TAIL_SIZE : -len(PARQUET_MAGIC)], "little")
    return Struct(bytes(data[start:-TAIL_SIZE]))


def strip_of(file: Any) -> Strip:
    """Takes the chunks out of a file that pyarrow has written with one row group."""
    data = memoryview(file).cast("B")
    [group] = map(Struct, footer_of(file).items(File.GROUPS))

    def taken(chunk: Struct) -> EncodedChunk:
        details = Struct(chunk[Chunk.DETAILS])
        start = details.get(Details.DICTIONARY_OFFSET) or details[Details.DATA_OFFSET]
        offset_index, column_index = (
            bytes(data[chunk.get(at, 0) :][: chunk.get(at + 1, 0)]) for at in (Chunk.OFFSET_INDEX, Chunk.COLUMN_INDEX)
        )
        pages = map(Struct, Struct(offset_index or b"\0").items(OffsetIndex.LOCATIONS))
        locations = [(one[Location.OFFSET] - start, one[Location.SIZE], one[Location.FIRST_ROW]) for one in pages]
        stored = data[start : start + details[Details.STORED_SIZE]]
        return EncodedChunk(moved(details, -start), [stored], locations, column_index)

    return Strip([taken(Struct(chunk)) for chunk in group.items(Group.CHUNKS)], group[Group.ROWS])


def moved(details: Struct, distance: int) -> bytes:
    for field in Details.DATA_OFFSET, Details.DICTIONARY_OFFSET:
        if field in details:
            details.put(field, Kind.I64, details[field] + distance)
    return bytes(details)
