"""The first rows of a delimited file, as each delimiter would have them."""

from __future__ import annotations

import codecs
import re
from collections import Counter
from collections.abc import Sequence

from mrcore._formats.base import Mismatch
from mrcore._io.files import HEAD_SIZE, Input
from mrcore._native.text.exact_reader import first_rows
from mrcore._native.values.missing_words import USUAL_WORDS
from mrcore._tuples import NamedTuple
from mrcore.errors import InputError

SAMPLE_ROWS = 100  # The remarks at the top do not count towards this.
LARGEST_HEAD = 4 << 20  # This is room for a quarter of a million names.
SEPARATOR_HINT = rb'(?i)"?sep=(\\t|[\t -~])"?[,;\t| ]*(?:\r\n?|\n|\Z)'  # Excel obeys such a first line.
MISSING_WORDS = {word.lower() for word in USUAL_WORDS}
NUMBER_MARKS = str.maketrans("", "", " +-.,:/()%$€£eETZ")


class Dialect(NamedTuple):
    delimiter: str
    quote: str | None = None
    escape: str | None = None
    comment: str | None = None
    trims: bool = False  # If this is set, blanks around a field are not part of it.
    translates: bool = False  # If this is set, \t, \n, \r and \\ stand for those characters.
    keeps_empty_rows: bool = False  # If this is set, a line of only delimiters is a row of empty values.


class Shape(NamedTuple):
    """What a table's rows look like. row_shapes.pxd says what each field means."""

    dialect: Dialect
    columns: int
    has_end_delimiter: bool = False
    is_ragged: bool = False
    header: bytes = b""
    drops_headers: bool = False
    refuses_headers: bool = False
    trusts_quotes: bool = False
    ends_in_returns: bool = False
    encoding: str | None = None  # The text is in this encoding of single bytes, and not in UTF-8.


def is_all_quoted(row: bytes, dialect: Dialect) -> bool:
    """Returns True if the row has quotes, and each field without them `stays_bare`."""
    if not dialect.quote or len(stretches := row.split(dialect.quote.encode())) == 1 or len(stretches) % 2 == 0:
        return False
    return all(map(stays_bare, b"".join(stretches[::2]).rstrip(b"\r\n").split(dialect.delimiter.encode())))


def stays_bare(field: bytes) -> bool:
    """Quotes would turn None into empty text, and might turn an apostrophe into the mark of a formula."""
    return not field or b"'" in field


def is_number(field: str) -> bool:
    """Returns True if a field looks like a number, a date or a time, as the name of a column seldom does."""
    return field.translate(NUMBER_MARKS).isdigit() and not field.lstrip()[0].isalpha()


def is_missing(field: str) -> bool:
    return field.strip().lower() in MISSING_WORDS


class HeadRow(NamedTuple):
    start: int
    end: int
    fields: list[str]  # The list is empty if the row is malformed.

    @property
    def filled(self) -> int:
        return sum(map(bool, map(str.strip, self.fields)))

    @property
    def has_values(self) -> bool:
        """Returns True if a field is a number or a missing value, and so hardly a name."""
        return any(is_number(field) or is_missing(field) for field in self.fields)


class Reading:
    """Holds the first nonempty rows in one dialect. The `remarks` are the lines above them that start with #."""

    def __init__(self, dialect: Dialect, remarks: list[HeadRow], rows: list[HeadRow], is_ragged: bool) -> None:
        self.dialect, self.remarks, self.rows, self.is_ragged = dialect, remarks, rows, is_ragged
        widths = Counter(len(row.fields) for row in reversed(rows))
        self.width = max(widths, key=lambda width: (width > 1, widths[width]), default=0)
        self.has_end_delimiter = self.width > 1 and all(
            not row.fields[-1].strip() for row in rows if len(row.fields) == self.width
        )
        fitting = sum(len(row.fields) > 1 if is_ragged and self.width > 1 else self.fits(row) for row in rows)
        self.share = fitting / max(len(rows), 1)

    def fits(self, row: HeadRow) -> bool:
        """Returns True if the row has as many fields as most. A last field that is always empty need not count."""
        return self.width - self.has_end_delimiter <= len(row.fields) <= self.width

    def is_padded_title(self, row: HeadRow) -> bool:
        """Returns True if the row is mostly empty at its end, unlike those below, as a spreadsheet's title is."""
        if 2 * row.filled > self.width or "".join(row.fields[-1:]).strip():
            return False
        fills = [later.filled for later in self.rows if later.start > row.start]
        return bool(fills) and (row.filled < sorted(fills)[len(fills) // 2] or row.filled == 1 < fills[0])

    def share_of(self, width: int) -> float:
        if self.is_ragged:
            return sum(min(width, 2) <= len(row.fields) and row.filled <= width for row in self.rows) / len(self.rows)
        return sum(len(row.fields) == width + self.ends_rows_of(width) for row in self.rows) / len(self.rows)

    def ends_rows_of(self, width: int) -> bool:
        """Returns True if rows of this many columns have a delimiter after the last."""
        return self.has_end_delimiter and self.width == width + 1


class Head:
    """Holds the start of a file. It grows until it holds a few whole rows, or reaches its limit."""

    def __init__(self, file: Input, obeys_hint: bool, footer_rows: int = 0) -> None:
        self._file, self.name, self._size, self._footer_rows = file, file.name, HEAD_SIZE, footer_rows
        self.data = file.head()
        self.text_start = self.start = len(codecs.BOM_UTF8) * self.data.startswith(codecs.BOM_UTF8)
        self.hinted_delimiter = None
        may_hint = obeys_hint and b"=" in self.data[self.start : self.start + 5]
        if may_hint and (hint := re.compile(SEPARATOR_HINT).match(self.data, self.start)):
            self.hinted_delimiter, self.start = hint[1].decode().replace("\\t", "\t"), hint.end()

    @property
    def is_whole(self) -> bool:
        return len(self.data) < self._size

    def readings(self, dialects: Sequence[Dialect], has_remarks: bool, is_ragged: bool) -> list[Reading]:
        while True:
            lines = self._remark_lines(dialects[0].comment) if has_remarks else []
            # All delimiters that are not in the text read it alike, so the first of those stands for them.
            absent = [dialect for dialect in dialects if dialect.delimiter.encode() not in self.data]
            readings = [self._read(dialect, lines, is_ragged) for dialect in dialects if dialect not in absent[1:]]
            if self.is_whole or self._size >= LARGEST_HEAD or min(len(reading.rows) for reading in readings) > 2:
                return readings
            self._size *= 4
            self.data = self._file.head(self._size)

    def _remark_lines(self, comment: str | None) -> list[tuple[int, int]]:
        """Returns the spans of the leading remarks. They are found by line, so a quote cannot swallow the next."""
        if not comment and not self.data[self.start :].lstrip().startswith(b"#"):
            return []  # Compiling the pattern takes a millisecond.
        marks = re.escape("#" + (comment or "")).encode()
        line = re.compile(rb"[ \t\r\n]*(?<![ \t])((?!#[,;\t|])[%s][^\r\n]*(?:\r\n?|\n))" % marks)
        lines, at = [], self.start
        while match := line.match(self.data, at):
            lines.append(match.span(1))
            at = match.end()
        return lines

    def _read(self, dialect: Dialect, lines: list[tuple[int, int]], is_ragged: bool) -> Reading:
        plain = dialect._replace(comment=None)
        remarks = [row for start, end in lines[-SAMPLE_ROWS:] for row in self._rows(plain, start, end)]
        rows = self._rows(dialect, lines[-1][1] if lines else self.start, None)
        if self.is_whole:
            rows = rows[: max(len(rows) - self._footer_rows, 1)]
        return Reading(dialect, remarks, rows[:SAMPLE_ROWS], is_ragged)

    def _rows(self, dialect: Dialect, start: int, stop: int | None) -> list[HeadRow]:
        limit = SAMPLE_ROWS + min(self._footer_rows, len(self.data))
        found = first_rows(memoryview(self.data)[start:stop], dialect, self.is_whole or bool(stop), limit)
        rows = (HeadRow(start + first, start + end, fields) for first, end, fields in found)
        return [row for row in rows if not row.fields or any(map(str.strip, row.fields))]

    def text(self, row: HeadRow) -> bytes:
        return self.data[row.start : row.end].rstrip(b"\r\n")

    def is_padded(self, reading: Reading, row: HeadRow) -> bool:
        """Returns True if a space follows each delimiter, as when a person types a row or a sentence."""
        _, *rest = self.text(row).split(reading.dialect.delimiter.encode())
        return bool(rest) and all(field.startswith(b" ") for field in rest)

    def is_quoted(self, reading: Reading, row: HeadRow) -> bool:
        return is_all_quoted(self.text(row), reading.dialect)

    def shows_quoting(self, reading: Reading) -> bool:
        """Returns True if a row could not be read without its quotes, which shows a writer that knows them."""
        quote, delimiter = reading.dialect.quote, reading.dialect.delimiter.encode()
        if not quote or quote.encode() not in self.data[: reading.rows[-1].end if reading.rows else 0]:
            return False
        for row in filter(reading.fits, reading.rows):
            first_line = self.text(row).splitlines()[0]
            has_doubled_quote = quote in "".join(row.fields) and 2 * quote.encode() in first_line
            if has_doubled_quote or first_line.count(delimiter) != len(row.fields) - 1:
                return True
        return False

    def refuse_escaped_quotes(self, quote: str, dialects: Sequence[Dialect], is_ragged: bool) -> None:
        """Raises InputError if rows are malformed that a backslash as the escape would mend, as in Spark's CSV."""
        if (mark := f"\\{quote}".encode()) not in self.data or any("\\" in dialect for dialect in dialects):
            return
        escaped = self.readings([dialect._replace(escape="\\") for dialect in dialects], True, is_ragged)
        best = max(escaped, key=lambda reading: (reading.width > 1, reading.share))
        [plain] = self.readings([best.dialect._replace(escape=None)], True, is_ragged)
        broken = [row.start for row in plain.rows if not (row.fields and best.fits(row))]
        for row in best.rows if all(row.fields for row in best.rows) else ():
            if best.fits(row) and mark in self.text(row) and any(row.start <= start < row.end for start in broken):
                remedy = "use --escape '\\' if that is so, or else --escape none"
                raise InputError(f"{self.where(row)}: a backslash seems to make a quote plain here; {remedy}")

    def line_of(self, row: HeadRow) -> int:
        return len(self.data[self.text_start : row.start].splitlines()) + 1

    def where(self, row: HeadRow) -> str:
        return f"{self.name}, line {self.line_of(row)}"

    def check_encoding(self, row: HeadRow) -> None:
        if "\ufffd" in "".join(row.fields) or b"\0" in self.data[: row.end]:
            raise InputError(f"{self.where(row)}: the text is not UTF-8; name its encoding with --encoding")

    def mismatch(self, row: HeadRow, cause: str) -> Mismatch:
        try:
            self.check_encoding(row)
        except InputError as error:
            return Mismatch(*error.args)
        return Mismatch(f"{self.where(row)}: {cause}")
