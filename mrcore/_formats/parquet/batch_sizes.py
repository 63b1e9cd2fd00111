"""How many rows to read at once. pyarrow expands a whole batch, and one short page may stand for many long values."""

from collections.abc import Sequence
from typing import Any

from mrcore._formats.parquet.dictionaries import longest_in_dictionary
from mrcore._native.parquet.layout import Details, PageEncoding, Physical, Sizes
from mrcore._native.parquet.thrift import Struct
from mrcore._tuples import NamedTuple

MOST_ROWS = 1 << 16
PER_COLUMN = 4 << 10  # Each column of a batch costs some time, so one of many columns has this much room for each.
WORST_CASE, LEAST_WORST_CASE = 4, 4 << 20  # A batch may take this many times its usual size, or this many bytes.
GROWTH = 8
INDEX_SIZE = 4
# These are the numbers of encodings, as Thrift writes them.
DELTA_BYTE_ARRAY = bytes([2 * PageEncoding.DELTA_BYTE_ARRAY])
DICTIONARY_ENCODINGS = {bytes([2 * number]) for number in PageEncoding.INDICES}


class BatchSizes(NamedTuple):
    """Bounds the batches of some row groups."""

    size: int  # A batch should take about this many bytes.
    most_rows: int = MOST_ROWS
    has_prefixes: bool = False  # Some strings are stored as changes to the one before, so nothing tells their sizes.

    @classmethod
    def for_columns(cls, size: int, leaves: int) -> "BatchSizes":
        return cls(max(size, PER_COLUMN * leaves))

    def with_group(
        self, source: Any, rows: int, chunks: Sequence[Struct], widths: Sequence[int | None]
    ) -> "BatchSizes":
        """`chunks` are the details of those that are read, and `widths` their values' sizes apart from any text.

        A chunk that is read as indices into its dictionary has no width.
        """
        usual, has_prefixes, swelling = 1, self.has_prefixes, list[tuple[int, Struct]]()
        for details, width in zip(chunks, widths, strict=True):
            values, text = details[Details.VALUES], 0
            if width is not None and details[Details.TYPE] == Physical.BYTE_ARRAY:
                known = Struct(details.get(Details.SIZES, b"\0")).get(Sizes.STRINGS)
                text = details[Details.SIZE] if known is None else known
                encodings = set(map(bytes, details.items(Details.ENCODINGS)))
                has_prefixes = has_prefixes or DELTA_BYTE_ARRAY in encodings
                if encodings & DICTIONARY_ENCODINGS:
                    swelling.append((values * text if known is None else text, details))
            usual += values * (INDEX_SIZE if width is None else width) + text
        room = max(WORST_CASE * self.size, LEAST_WORST_CASE)
        large = [details for most_text, details in swelling if most_text > room // len(swelling)]
        worst = 1 + sum(details[Details.VALUES] * longest_in_dictionary(source, details) for details in large)
        most_rows = min(self.most_rows, self.size * rows // usual + 1, room * rows // worst + 1)
        return BatchSizes(self.size, most_rows, has_prefixes) if rows > 0 else self

    @property
    def first_rows(self) -> int:
        return 1 if self.has_prefixes else self.most_rows

    def rows_after(self, batch: Any) -> int:
        """Rows are often like those before them, above all in a sorted file."""
        size = sum(buffer_size(column) for column in batch.columns) if self.has_prefixes else 0
        return int(min(self.most_rows, GROWTH * batch.num_rows, self.size * batch.num_rows // (size + 1) + 1))


def buffer_size(column: Any) -> int:
    """Leaves out a dictionary, which is as large for any number of rows."""
    return int(getattr(column, "indices", column).get_total_buffer_size())
