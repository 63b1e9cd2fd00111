"""Finding a delimited file's delimiter and header, from its first rows."""

import codecs
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mrcore._formats.base import Mismatch
from mrcore._formats.columns import Column, Name, describe_missing, find_column
from mrcore._formats.files import HEAD_SIZE
from mrcore._native.delimited import first_rows
from mrcore.errors import InputError

DELIMITERS = "\t;|,"  # in a tie the earlier wins, since commas are common inside values
SAMPLE_ROWS = 50


class Dialect(NamedTuple):
    delimiter: str
    quote: str | None = None
    escape: str | None = None
    trims: bool = False  # blanks around a field are not part of it
    translates: bool = False  # \t, \n, \r and \\ stand for those characters
    keeps_empty_rows: bool = False  # one that is only delimiters is a row of empty values


class HeadRow(NamedTuple):
    start: int
    end: int
    fields: list[str]  # none if the row is malformed

    @property
    def filled(self) -> int:
        return sum(1 for field in self.fields if field.strip())


class Reading(NamedTuple):
    """The first rows that are not empty, as one dialect has them."""

    dialect: Dialect
    rows: list[HeadRow]

    def usual_width(self) -> int:
        widths = Counter(len(row.fields) for row in self.rows)
        return max(widths, key=lambda width: (width > 1, widths[width], width), default=0)

    def share_of(self, width: int) -> float:
        return sum(len(row.fields) == width for row in self.rows) / max(len(self.rows), 1)


class Head:
    """The start of a file, read in each dialect that it may have."""

    def __init__(self, name: str, data: bytes, dialects: Sequence[Dialect]) -> None:
        self.name, self.data = name, data
        self.start = len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8)
        self.is_whole = len(data) < HEAD_SIZE
        self.readings = [self._read(dialect) for dialect in dialects]

    def _read(self, dialect: Dialect) -> Reading:
        rows = []
        for start, end, fields in first_rows(memoryview(self.data)[self.start :], dialect, self.is_whole, SAMPLE_ROWS):
            if fields is None or any(map(bytes.strip, fields)):
                texts = [field.decode(errors="replace") for field in fields or ()]
                rows.append(HeadRow(self.start + start, self.start + end, texts))
        return Reading(dialect, rows)

    @property
    def is_empty(self) -> bool:
        return self.is_whole and not self.data[self.start :].strip()

    def most_regular(self) -> Reading:
        def regularity(reading: Reading) -> tuple[bool, float]:
            width = reading.usual_width()
            return width > 1, reading.share_of(width)

        return max(self.readings, key=regularity)

    def with_width(self, width: int) -> Reading:
        """For a file with no header."""
        best = max(self.readings, key=lambda reading: reading.share_of(width))
        if best.share_of(width) or not best.rows:
            return best
        first = self.most_regular().rows[0]
        count = len(first.fields)
        raise self.mismatch(first, f"{count} field{'s' * (count != 1)} where {width} are expected")

    def named_header(self, columns: Mapping[Name, Column | None], optional: bool) -> tuple[Reading, HeadRow] | None:
        """The first row that names all the columns. None if it is `optional` and no row names most of them."""
        best: tuple[list[Name], HeadRow] | None = None
        regular = self.most_regular()
        for reading in [regular, *self.readings]:
            for row in reading.rows:
                missing = [name for name in columns if find_column(row.fields, name, columns[name], self.name) is None]
                if not missing and (len(row.fields) > 1 or regular.usual_width() <= 1 or row is reading.rows[0]):
                    self.check_titles(reading, row)
                    return reading, row
                if missing and (best is None or len(missing) < len(best[0])):
                    best = missing, row
        if optional and (best is None or 2 * len(best[0]) >= len(columns)):
            return None
        missing, row = best if best and len(best[0]) < len(columns) else (list(columns), self.likely_header()[1])
        raise self.mismatch(row, describe_missing(missing[0], columns[missing[0]], row.fields))

    def likely_header(self) -> tuple[Reading, HeadRow]:
        """With no names to go by: the first row as wide as the data, passing over titles."""
        reading = self.most_regular()
        if not reading.rows:
            raise InputError(f"{self.name}: no header in the first {HEAD_SIZE >> 10} KiB; is a quote left open?")
        width = reading.usual_width()
        filled = [row for row in reading.rows if row.filled > 1] or reading.rows
        wide = [row for row in filled if len(row.fields) == width and 2 * row.filled > width]
        # A row of numbers is data under a header of the wrong width, and must not be taken for one.
        is_data = not wide or any(field.strip()[:1].isdigit() for field in wide[0].fields)
        return reading, filled[0] if is_data else wide[0]

    def check_titles(self, reading: Reading, header: HeadRow) -> None:
        """What stands above the header is passed over, so it must not be data."""
        width = len(header.fields)
        for row in reading.rows[: reading.rows.index(header)]:
            if len(row.fields) == width and row.filled >= min(width, max(3, width // 2)):
                raise InputError(f"{self.where(row)}: a full row stands above the header; move or remove it")

    def check_encoding(self, row: HeadRow) -> None:
        if "\ufffd" in "".join(row.fields) or b"\0" in self.data[: row.end]:
            raise InputError(f"{self.where(row)}: the text is not UTF-8; name its encoding with --encoding")

    def mismatch(self, row: HeadRow, cause: str) -> Mismatch:
        try:
            self.check_encoding(row)
        except InputError as error:
            return Mismatch(str(error))
        return Mismatch(f"{self.where(row)}: {cause}")

    def where(self, row: HeadRow) -> str:
        return f"{self.name}, line {len(self.data[: row.start].splitlines()) + 1}"

    def is_padded(self, reading: Reading, row: HeadRow) -> bool:
        """Whether a space follows each delimiter, as when a person types a row."""
        _, *rest = self.data[row.start : row.end].split(reading.dialect.delimiter.encode())
        return bool(rest) and all(field.startswith(b" ") for field in rest)
