"""A guess at a file's header, and what the rows below it say for and against that."""

from __future__ import annotations

import re

from mrcore._formats.delimited.heads import HeadRow, Reading, is_missing, is_number
from mrcore._tuples import NamedTuple

YEARS = range(1900, 2101)
# These often head the labels of a table whose other columns are numbered, and are seldom labels themselves.
USUAL_NAMES = """name id key label item product category type group class city country state region month day date time
year index row student user customer sample"""


class Ambiguity(NamedTuple):
    row: HeadRow
    message: str
    is_of_header: bool = True  # Giving `header` settles it.


class Guess(NamedTuple):
    reading: Reading
    header: HeadRow | None
    ambiguities: tuple[Ambiguity, ...] = ()
    is_evident: bool = True  # Otherwise only the looks of the lines above the header show that they are titles.

    def unless(self, row: HeadRow, message: str, is_of_header: bool = True) -> Guess:
        return self._replace(ambiguities=(*self.ambiguities, Ambiguity(row, message, is_of_header)))

    @property
    def is_exact(self) -> bool:
        return self.is_evident and not self.ambiguities

    @property
    def above(self) -> list[HeadRow]:
        """Returns the rows above the header, without the remarks."""
        return [row for row in self.reading.rows if self.header and row.start < self.header.start]

    @property
    def below(self) -> list[HeadRow]:
        return [row for row in self.reading.rows if not self.header or row.start > self.header.start]

    def titles_over_numbers(self) -> list[tuple[str, str]]:
        """Pairs the title of each column that starts with a number, or has mostly numbers, with the first of those."""
        assert self.header
        rows, pairs = [row.fields for row in self.below if self.reading.fits(row)], []
        for title, *column in zip(self.header.fields, *rows, strict=False):
            values = [value for value in column[:9] if value.strip() and not is_missing(value)] or [
                next((value for value in column if value.strip() and not is_missing(value)), "")
            ]
            numbers = list(filter(is_number, values))
            if is_number(values[0]) or 2 * len(numbers) > len(values):
                pairs.append((title.strip(), numbers[0]))
        return pairs

    def has_names_over_numbers(self) -> bool:
        assert self.header
        return not self.header.has_values and any(title for title, _ in self.titles_over_numbers())

    def has_names_over_table(self) -> bool:
        is_even = self.reading.width > 1 and all(map(self.reading.fits, self.below))
        return is_even and self.is_exact and self.has_names_over_numbers()

    def is_unlike_any_record(self, is_quoted: bool) -> bool:
        """Returns True if a row that repeats the header can only be another header, as in files that were joined."""
        assert self.header
        titles = self.header.fields
        has_word = any(re.fullmatch(r"\w+( \w+)*", title) and not is_number(title) for title in titles)
        if is_quoted and not has_word:
            return False  # A record of these values would need the same quotes.
        if len(titles) == 1:
            return self.has_names_over_numbers()
        return (has_word or not self.header.has_values) and not self.has_record_for_header()

    def has_record_for_header(self) -> bool:
        """Returns True if the columns of numbers have more such numbers than names for their titles."""
        assert self.header
        if not self.header.has_values:
            return False
        alone = [(title, title) for title in self.header.fields if is_number(title) and not is_span(title)]
        pairs = self.titles_over_numbers() if self.below else alone
        alike = [title for title, number in pairs if is_like(title, number)]
        names = [title for title, _ in pairs if title not in alike and any(map(str.isalnum, title))]
        return len(alike) > len(names) and not self._numbers_its_columns([number for _, number in pairs])

    def _numbers_its_columns(self, firsts: list[str]) -> bool:
        """Returns True for a header such as `city,2023,2024` or `name,1,2`."""
        assert self.header
        titles = [title.strip() for title in self.header.fields if is_number(title)]
        if not (titles and all(title.isdecimal() and len(title) < 5 for title in titles)):
            return False
        numbers, label = list(map(int, titles)), self.header.fields[0].strip().casefold()
        is_named = label in USUAL_NAMES.split() or not label
        if numbers == list(range(numbers[0], numbers[0] + len(numbers))) and numbers[0] <= 1:
            return (is_named and len(numbers) > 1) or (not label and numbers == [0]) or len(numbers) > 5
        is_monotonic = numbers in (sorted(set(numbers)), sorted(set(numbers), reverse=True))
        has_years_below = all(first.isdecimal() and len(first) == 4 for first in firsts) and bool(self.below)
        are_years = is_monotonic and all(number in YEARS for number in numbers)
        return are_years and (label in USUAL_NAMES.split() or (len(numbers) > 1 and not has_years_below))


def is_like(title: str, number: str) -> bool:
    """Returns True if the title could be one more value of a column that has this number, date or time."""
    return is_missing(title) or (is_number(title) and is_span(title) == is_span(number))


def is_span(number: str) -> bool:
    """Returns True for a date, a time or a range, as against an amount."""
    return bool(re.search(r"\d[-/:]\d|\.\d\d?\.", number))
