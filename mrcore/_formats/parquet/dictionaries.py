"""A chunk's dictionary page, and whether its text can be read as indices into that."""

from contextlib import suppress
from typing import Any

from mrcore._formats.parquet import pyarrow
from mrcore._formats.parquet.opening import read_range
from mrcore._native.parquet.layout import CODECS, Details, DictionaryHeader, Page, PageCount, PageEncoding
from mrcore._native.parquet.parquet_values import distinct_strings, longest_string
from mrcore._native.parquet.thrift import Struct
from mrcore._tuples import NamedTuple

LONGEST_HEADER = 256  # A dictionary page's header has a few numbers.
# pyarrow copies a dictionary into each batch, which pays only if it is small and its values repeat.
FEWEST_REPEATS = 8
SHARE_PER_ENTRY = 64  # Each of its values needs this much of the column's share of a batch.


class DictionaryPage(NamedTuple):
    start: int  # This is the offset of its values in the file.
    stored_size: int
    size: int
    values: int
    codec: int

    @classmethod
    def of(cls, source: Any, details: Struct) -> "DictionaryPage | None":
        first_data = details[Details.DATA_OFFSET]
        start = min(details.get(Details.DICTIONARY_OFFSET) or first_data, first_data)
        # A data page's header may be longer than this, and pyarrow will name any damage.
        with suppress(ValueError):
            header = Struct(read_range(source, start, start + LONGEST_HEADER))
            if Page.DICTIONARY in header and header[Page.STORED_SIZE] <= details[Details.STORED_SIZE]:
                sizes, values = (header[Page.STORED_SIZE], header[Page.SIZE]), Struct(header[Page.DICTIONARY])
                return cls(start + header.size, *sizes, values[DictionaryHeader.VALUES], details[Details.CODEC])
        return None

    def expanded(self, source: Any) -> memoryview | None:
        """Returns None for a damaged page, and for Hadoop's LZ4, which pyarrow offers no way to expand."""
        if self.codec and self.codec not in CODECS:
            return None
        with suppress(OSError, ValueError):
            page = read_range(source, self.start, self.start + self.stored_size)
            page = memoryview(pyarrow().decompress(page, self.size, CODECS[self.codec])) if self.codec else page
            return page.cast("B") if page.nbytes else None
        return None


def longest_in_dictionary(source: Any, details: Struct) -> int:
    """Returns the size of the longest string in the chunk's dictionary, or 0 if it has none."""
    if not (page := DictionaryPage.of(source, details)):
        return 0
    if page.codec and page.codec not in CODECS:  # The mean must do.
        return page.size // max(page.values, 1)
    return longest_string(strings) if (strings := page.expanded(source)) else 0


def keeps_indices(source: Any, details: Struct, share: int) -> bool:
    """Tells whether a chunk of text is best read as a dictionary. pyarrow would misread one that repeats a value."""
    counts = map(Struct, details.items(Details.PAGE_COUNTS) if Details.PAGE_COUNTS in details else ())
    encodings = {one[PageCount.ENCODING] for one in counts if one[PageCount.TYPE] != Page.DICTIONARY_TYPE}
    if not (encodings and encodings.issubset(PageEncoding.INDICES) and (page := DictionaryPage.of(source, details))):
        return False
    if page.size > share // 4 or page.values > min(share // SHARE_PER_ENTRY, details[Details.VALUES] // FEWEST_REPEATS):
        return False
    strings = page.expanded(source)
    return strings is not None and distinct_strings(strings) == page.values
