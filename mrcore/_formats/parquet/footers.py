"""A Parquet file's footer.

Parsed by pyarrow, a footer takes some ten times its size. So only where it describes each row group is kept, and
pyarrow is given small footers of a few row groups each.
"""

from array import array
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from mrcore._formats.parquet import new_reader, pyarrow
from mrcore._formats.parquet.annotations import type_name
from mrcore._formats.parquet.leaves import Leaf, leaves_in
from mrcore._formats.parquet.opening import READ_BUFFER, read_range, unreadable
from mrcore._io.files import InputFile
from mrcore._native.parquet.layout import (
    INT96_SIZE,
    PARQUET_MAGIC,
    TAIL_SIZE,
    Converted,
    Element,
    Entry,
    File,
    Group,
    Physical,
    tail,
)
from mrcore._native.parquet.thrift import Kind, Struct
from mrcore._tuples import NamedTuple

SECTION_SIZE = 256 << 10  # pyarrow is given about this much of a footer at once.
# With a buffer, pyarrow reads a column page by page and not a whole row group at once. Each column has its own.
ALL_READ_BUFFERS, SMALLEST_READ_BUFFER = 4 << 20, 4 << 10


class Footer(NamedTuple):
    head: bytes  # This is the footer without its row groups, and with each type as it is to be read.
    leaves: list[Leaf]
    entries: dict[bytes, bytes]
    bounds: Sequence[int]  # The descriptions of the row groups lie between these offsets in the file.
    rows: Sequence[int]  # Each row group has this many.
    largest_group: int  # This is in bytes, once it is expanded.


def read_footer(file: InputFile, source: Any) -> Footer:
    end = file.size - TAIL_SIZE
    last = read_range(source, max(end, 0), file.size)
    start = end - int.from_bytes(last[:4], "little")
    if last[4:] != PARQUET_MAGIC or start < len(PARQUET_MAGIC):
        raise unreadable(file, "it does not end with a footer, so it is damaged or was cut short")
    try:
        footer = Struct(data := read_range(source, start, end))
        bounds, rows, largest = footer.bounds(File.GROUPS), array("q"), 0
        for group in (Struct(data[one:other]) for one, other in pairwise(bounds)):
            rows.append(group[Group.ROWS])
            largest = max(largest, group[Group.SIZE])
        elements = [bytes(element) for element in footer.items(File.SCHEMA)]
        leaves = leaves_in(list(map(Struct, elements)))
        entries = {one[Entry.KEY]: one.get(Entry.VALUE, b"") for one in map(Struct, footer.items(File.ENTRIES))}
    except (ValueError, TypeError, AttributeError) as error:
        raise unreadable(file, f"its footer is damaged: {error}") from None
    footer.put_items(File.SCHEMA, list(map(as_read, elements))).put_items(File.GROUPS, [])
    head = bytes(footer.drop(File.ENCRYPTION, File.SIGNING_KEY))
    return Footer(head, leaves, entries, array("q", (start + at for at in bounds)), rows, largest)


def as_read(element: bytes) -> bytes:
    """pyarrow would take an ENUM's text for bytes, and would misread an INT96 at the ends of Spark's range."""
    if type_name(parsed := Struct(element)) == "ENUM":
        return bytes(parsed.drop(Element.LOGICAL).put(Element.CONVERTED, Kind.I32, Converted.UTF8))
    if parsed.get(Element.TYPE) == Physical.INT96:
        parsed.put(Element.TYPE, Kind.I32, Physical.FIXED_LEN_BYTE_ARRAY)
        return bytes(parsed.put(Element.LENGTH, Kind.I32, INT96_SIZE))
    return element


def sections(source: Any, head: bytes, bounds: Sequence[int]) -> Iterator[list[memoryview]]:
    """Yields the descriptions of the row groups between these `bounds`, a few at a time."""
    first = 0
    for last in range(1, len(bounds)):
        if last == len(bounds) - 1 or bounds[last] - bounds[first] >= max(SECTION_SIZE, len(head)):
            data = read_range(source, start := bounds[first], bounds[last])
            yield [data[one - start : other - start] for one, other in pairwise(bounds[first : last + 1])]
            first = last


def reader_of(source: Any, head: bytes, groups: Sequence[memoryview], leaves: int, indexed: Sequence[int] = ()) -> Any:
    """Returns pyarrow's reader of just these row groups, with buffers for so many `leaves`.

    The `indexed` leaves are read as dictionaries.
    """
    arrow, rows = pyarrow(), sum(Struct(group)[Group.ROWS] for group in groups)
    footer = bytes(Struct(head).put_items(File.GROUPS, groups).put(File.ROWS, Kind.I64, rows))
    described, reader = new_reader(), new_reader()
    described.open(arrow.BufferReader(PARQUET_MAGIC + footer + tail(len(footer))))
    reader.open(
        source,
        metadata=described.metadata,
        buffer_size=max(min(READ_BUFFER, ALL_READ_BUFFERS // max(leaves, 1)), SMALLEST_READ_BUFFER),
        read_dictionary=indexed,
        pre_buffer=False,
        page_checksum_verification=True,
        arrow_extensions_enabled=True,
    )
    return reader
