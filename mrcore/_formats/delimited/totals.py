"""Telling whether a table ends in a total, by the row's label and by the sums of the rows above it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import lru_cache, partial

from mrcore._formats.delimited.heads import Shape, is_all_quoted
from mrcore._formats.delimited.total_words import has_total_word, means_total, mentions_total
from mrcore._native.text.column_sums import ColumnAdder, Sums
from mrcore._native.text.exact_reader import first_rows
from mrcore._tuples import NamedTuple

SAMPLE_SIZE = 16 << 10  # This much of each end of the records is at hand, even in a stream.
TAIL_ROWS = 3  # A total is sought in these.
TAIL_SIZE = 1 << 10  # This is read first, and is enough unless rows are long.
NEAR_ROWS = 12  # Most last rows are cleared by this many above them.
PIECE_SIZE = 1 << 20
ROUNDING = 0.002  # A labelled total may be off by this share, since it was rounded apart from its terms.
LEAST_ODDS = 5000  # With no label to go by, a sum must be this unlikely to have come about by chance.


class Records(NamedTuple):
    """The text of an input's records. Offsets count from the first."""

    size: int
    read: Callable[[int, int], bytes]
    is_complete: bool = True  # Otherwise only SAMPLE_SIZE bytes at each end can be read.

    @classmethod
    def of_ends(cls, first: bytes, last: bytes | memoryview, size: int) -> Records:
        def read(start: int, stop: int) -> bytes:
            gone = size - len(last)
            return bytes(last[start - gone : stop - gone]) if start >= gone else first[start:stop]

        return cls(size, read, len(last) == size)


class Label(Enum):
    MEANS_TOTAL = auto()
    MENTIONS_TOTAL = auto()
    BLANK = auto()  # The row is only numbers, and its first field is empty as no other row's is.
    OTHER = auto()


class LastRow(NamedTuple):
    start: int
    line: bytes
    rank: int  # This is 1 for the last row.
    label: Label
    cells: list[Sums]  # Each is the sum of its one field.

    def beside(self, above: list[Sums]) -> list[tuple[float, Sums]]:
        """Pairs each of the row's numbers with its column."""
        return [(cell.total, column) for cell, column in zip(self.cells, above, strict=True) if cell.numbers]


class TotalFinder:
    """Looks at a few rows, then at samples, and only then at all the rows. It serves one thread."""

    def __init__(self, shape: Shape, decimal_mark: str | None) -> None:
        self._shape, self._adder = shape, ColumnAdder(shape, decimal_mark)

    def total_in(self, records: Records) -> LastRow | None:
        """Returns the highest of the last rows that is a total."""
        return next((row for row in reversed(self.suspects(records)) if self._is_confirmed(row, records)), None)

    def suspects(self, records: Records) -> list[LastRow]:
        """Lists the last rows that the two ends of the records do not clear, from the bottom up."""
        return [row for row in self._candidates(records) if self._is_suspect(row, records)]

    def _candidates(self, records: Records) -> Iterator[LastRow]:
        quote, lines = self._shape.dialect.quote, self._last_lines(records)
        for rank, (start, line) in enumerate(lines[: min(TAIL_ROWS, len(lines) - 1)], 1):
            if quote and line.count(quote.encode()) % 2:
                return  # The lines from here up may be inside a field.
            label, near = self._label_of(line), [text for _, text in reversed(lines[rank:])]
            below = b"".join(text for _, text in lines[: rank - 1])
            if rank > 1 and (label is Label.OTHER or (label is Label.BLANK and self._has_numbers(below))):
                continue
            # Quotes that the other rows do without are how a writer says that this one is a record.
            is_quoted = partial(is_all_quoted, dialect=self._shape.dialect)
            if is_quoted(line) and not all(map(is_quoted, near)):
                continue
            row, above = LastRow(start, line, rank, label, self._sums(line + b"\n")), self._sums(b"".join(near))
            if label is Label.BLANK and (above[0].blanks or not all(cell.numbers or cell.blanks for cell in row.cells)):
                row = row._replace(label=Label.OTHER)
            is_small = len(near) < NEAR_ROWS and records.size <= SAMPLE_SIZE
            for value, column in row.beside(above):
                if row.label is not Label.OTHER or reaches(value, column.total if is_small else column.magnitude):
                    yield row
                    break

    def _has_numbers(self, text: bytes) -> bool:
        return any(column.numbers for column in self._sums(text))

    def _last_lines(self, records: Records, span: int = TAIL_SIZE) -> list[tuple[int, bytes]]:
        """Lists some lines that are neither empty nor comments, with their offsets, from the last one up."""
        dialect, start, found = self._shape.dialect, records.size, list[tuple[int, bytes]]()
        padding, comment = f" \t\r\n{dialect.delimiter}".encode(), (dialect.comment or "\n").encode()
        for line in reversed(records.read(max(start - span, 0), start).splitlines(keepends=True)):
            start -= len(line)
            if line.strip(padding) and not line.startswith(comment):
                found.append((start, line))
                if len(found) > NEAR_ROWS:
                    return found
        return self._last_lines(records, SAMPLE_SIZE) if span < min(records.size, SAMPLE_SIZE) else found

    def _label_of(self, line: bytes) -> Label:
        """The label is the first field that does not start with a digit."""
        for _, _, fields in first_rows(self._recoded(line), self._shape.dialect, True, 1):
            label = next((field for field in fields if field.strip() and not field[0].isdigit()), "")
            if mentions_total(label):
                return Label.MEANS_TOTAL if means_total(label) else Label.MENTIONS_TOTAL
            if fields and not fields[0].strip():
                return Label.BLANK
        return Label.OTHER

    def _is_suspect(self, row: LastRow, records: Records) -> bool:
        if records.size <= SAMPLE_SIZE:
            return is_total(row, self._sums(records.read(0, row.start)))
        sample = self._sums(*self._samples(row, records))
        if is_set_apart(row, sample):
            return True
        is_labelled = row.label is not Label.OTHER and not (row.label is Label.BLANK and sample[0].blanks)
        # Where signs differ, a part's sum says little of the whole's.
        return any(
            (column.terms and reaches(value, column.total)) or (is_labelled and column.magnitude > abs(column.total))
            for value, column in row.beside(sample)
        )

    def _is_confirmed(self, row: LastRow, records: Records) -> bool:
        if records.size <= SAMPLE_SIZE or is_set_apart(row, self._sums(*self._samples(row, records))):
            return True
        if not records.is_complete:
            samples = [(self._sums(text), row.start / len(text)) for text in self._samples(row, records) if text]
            return is_likely_total(row, samples)
        pieces = (records.read(at, min(at + PIECE_SIZE, row.start)) for at in range(0, row.start, PIECE_SIZE))
        return is_total(row, self._adder.sums(map(self._recoded, pieces)))

    def _samples(self, row: LastRow, records: Records) -> tuple[bytes, bytes]:
        """Returns whole lines from the start of the records, and from just above the row."""
        middle = records.size - SAMPLE_SIZE
        first = records.read(0, min(SAMPLE_SIZE, middle)).splitlines(keepends=True)
        last = records.read(middle, row.start).splitlines(keepends=True)
        return b"".join(first[:-1]), b"".join(last[1:])

    def _sums(self, *texts: bytes) -> list[Sums]:
        return self._adder.sums(map(self._recoded, texts))

    def _recoded(self, text: bytes) -> bytes:
        return text.decode(self._shape.encoding, "replace").encode() if self._shape.encoding else text


def ends_plainly(file: bytes, shape: Shape, decimal_mark: str | None) -> bool:
    """Returns True for most files in which a TotalFinder has no suspects, and far sooner.

    The file has a header of one line, and ends in a line feed.
    """
    lines = file[-TAIL_SIZE:].split(b"\n")[1:-1][-NEAR_ROWS - 1 :]
    adder, odd_starts = shared_tools(shape, decimal_mark)
    last = b"\n".join([b"", *lines[-TAIL_ROWS:], b""])
    if not lines or odd_starts.search(last) or has_total_word(last.decode("utf-8", "replace")):
        return False
    return not adder.has_share(lines[-1] + b"\n", b"\n".join([*lines[:-1], b""]), 1 - ROUNDING)


@lru_cache(maxsize=4)
def shared_tools(shape: Shape, decimal_mark: str | None) -> tuple[ColumnAdder, re.Pattern[bytes]]:
    """The pattern finds a line that is a comment or may have an empty first field."""
    marks = re.escape(shape.dialect.delimiter + (shape.dialect.comment or ""))
    return ColumnAdder(shape, decimal_mark), re.compile(rf'\n(?:""|[\s{marks}])'.encode())


def reaches(value: float, least: float) -> bool:
    return value != 0 and abs(value) >= abs(least) * (1 - ROUNDING)


def is_set_apart(row: LastRow, above: list[Sums]) -> bool:
    """Returns True if the row calls itself a total and is unlike the others, whatever they add up to."""
    if row.label is not Label.MEANS_TOTAL:
        return False
    is_sparse = any(cell.blanks and not column.blanks for cell, column in zip(row.cells, above, strict=True))
    return is_sparse or any(
        column.terms > 1 and reaches(value, 2 * column.largest) for value, column in row.beside(above)
    )


def is_total(row: LastRow, above: list[Sums]) -> bool:
    """Judges by the sums of all the rows above."""
    pairs = row.beside(above)
    if row.label is Label.OTHER or (row.label is Label.BLANK and above[0].blanks):
        return math.prod(odds_against_chance(value, column) for value, column in pairs) >= LEAST_ODDS
    if row.label is Label.BLANK:
        fewest_terms = 1 if sum(cell.blanks for cell in row.cells) > 1 else 2
        return any(column.terms >= fewest_terms and is_about(value, column.total) for value, column in pairs)
    # With subtotals among the rows, they add up to twice the total.
    return is_set_apart(row, above) or any(
        (column.numbers and is_about(value, column.total)) or (column.terms > 3 and is_about(2 * value, column.total))
        for value, column in pairs
    )


def is_about(value: float, total: float) -> bool:
    return math.isclose(value, total, rel_tol=ROUNDING, abs_tol=1e-6)


def odds_against_chance(value: float, column: Sums) -> float:
    """Estimates how seldom a record's number is its column's sum. A number that is not the sum speaks against a total.

    After n numbers of one sign, one as large as their sum comes about once in n! times. Its digits must then agree too.
    """
    if abs(value - column.total) > 1e-11 * column.magnitude:
        return 1 / 100
    is_doubling = column.terms > 2 and math.isclose(abs(value), 2 * column.largest)
    if column.terms < 2 or is_doubling:
        return 1
    digits = int(f"{abs(value):.12e}".partition("e")[0].replace(".", "").rstrip("0") or 1)
    return digits * (math.factorial(min(column.terms, 8)) if reaches(value, column.magnitude) else 1)


def is_likely_total(row: LastRow, samples: list[tuple[list[Sums], float]]) -> bool:
    """Judges rows that cannot be read again by samples, each with the factor that scales it to the whole."""
    fitting = 0
    for pairs in zip(*(row.beside(sums) for sums, _ in samples), strict=True):
        value, bounds = pairs[0][0], []
        for (_, column), (_, factor) in zip(pairs, samples, strict=True):
            error = abs(column.total) / 5 + 4 * math.sqrt(column.squares)
            bounds += [factor * (column.total - error), factor * (column.total + error)]
        least = max(column.largest for _, column in pairs) * (10 if row.label is Label.OTHER else 1)
        fitting += abs(value) > least and min(bounds) <= value <= max(bounds)
    numbers = sum(cell.numbers for cell in row.cells)
    return fitting > 0 and (row.label is not Label.OTHER or 2 * fitting >= numbers)
