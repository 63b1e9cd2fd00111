"""Finding a delimited file's delimiter and header. docs/files.md states the rules."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mrcore._formats.columns import Column, Name, Titles, describe_missing
from mrcore._formats.delimited.heads import (
    LARGEST_HEAD,
    SAMPLE_ROWS,
    Dialect,
    Head,
    HeadRow,
    Reading,
    is_missing,
    is_number,
)
from mrcore.errors import InputError

DELIMITERS = "\t;|,"  # In a tie the earlier wins, since commas are common inside values.
Named = Mapping[Name, Column | None]


class Guess(NamedTuple):
    reading: Reading
    header: HeadRow | None
    doubts: tuple[tuple[HeadRow, str, str], ...] = ()  # Each doubt is a row, a subject and a text.

    def doubting(self, row: HeadRow, subject: str, text: str) -> Guess:
        return self._replace(doubts=(*self.doubts, (row, subject, text)))

    @property
    def above(self) -> list[HeadRow]:
        """Returns the rows above the header, without the remarks."""
        return [row for row in self.reading.rows if self.header and row.start < self.header.start]

    @property
    def below(self) -> list[HeadRow]:
        return [row for row in self.reading.rows if not self.header or row.start > self.header.start]

    def number_places(self) -> list[int]:
        """Lists the columns whose first value below the header is a number."""
        rows = [row.fields for row in self.below if self.reading.fits(row)]
        firsts = (
            next((v for v in values if v.strip() and not is_missing(v)), "") for values in zip(*rows, strict=False)
        )
        return [place for place, value in enumerate(firsts) if is_number(value)]

    def has_names_over_numbers(self) -> bool:
        assert self.header
        titles = self.header.fields
        return not self.header.has_values and any("".join(titles[at : at + 1]).strip() for at in self.number_places())

    def is_beyond_doubt(self) -> bool:
        is_even = self.reading.width > 1 and all(map(self.reading.fits, self.below))
        return is_even and not self.doubts and self.has_names_over_numbers()

    def has_record_for_header(self) -> bool:
        """Returns True if the header has numbers just where the rows do."""
        assert self.header
        places = [place for place, title in enumerate(self.header.fields) if is_number(title)]
        return bool(places) and places == self.number_places()


class Finder:
    """Guesses the delimiter and the header. `readings` must be in the order in which they win a tie."""

    def __init__(self, head: Head, readings: list[Reading]) -> None:
        self.head, self.readings = head, readings
        self.ranked = sorted(readings, key=lambda reading: (reading.width > 1, reading.share), reverse=True)

    def without_header(self, declared: Named) -> Guess:
        """Chooses the reading of a file with no header. Its columns are the `declared` ones, if there are any."""
        width = len(declared)
        if not (readings := [reading for reading in self.readings if reading.rows]):
            return Guess(self.ranked[0], None)
        if not width:
            return self._settled([Guess(reading, None) for reading in self._tied()])
        shares = [reading.share_of(width) for reading in readings]
        best, first = readings[shares.index(max(shares))], (self.ranked[0].rows or readings[0].rows)[0]
        if not max(shares):
            cause = f"{len(first.fields)} field{'s' * (len(first.fields) != 1)} where {width} are expected"
            raise self.head.mismatch(first, f"{cause}; check the job's columns, or use --delimiter or --ragged")
        tied = [reading for reading, share in zip(readings, shares, strict=True) if share == max(shares)]
        guess = self._settled([Guess(reading, None) for reading in (tied if width > 1 else [best])])
        if not self._missing(best.rows[0], declared):
            return guess.doubting(first, "header", "this line names the columns, but is a record since header=False")
        return guess

    def by_names(self, names: Named, is_optional: bool) -> Guess | None:
        """Takes the first row that has all the names. Returns None if it `is_optional` and none has most of them."""
        best: tuple[list[Name], HeadRow] | None = None
        found = []
        for reading in self.ranked:
            for row in [*reading.rows, *reversed(reading.remarks)]:
                if missing := self._missing(row, names):
                    best = best if best and len(best[0]) <= len(missing) else (missing, row)
                elif len(row.fields) > 1:
                    return self._checked(Guess(reading, row), names)
                else:
                    found.append(Guess(reading, row))
        if found:
            # The one name is a line of its own, so the file has one column, unless that line is a title.
            is_table = self.ranked[0].width > 1 and self.ranked[0].share > 0.5 and found[0].reading is self.ranked[0]
            alone = [guess for guess in found if guess.reading.width < 2]
            if not (is_table and found[0].above):
                return self._checked(
                    found[0] if is_table and found[0].reading.has_end_delimiter else (alone or found)[0], names
                )
        if is_optional and (best is None or 2 * len(best[0]) >= len(names)):
            return None
        if best is None or len(best[0]) == len(names):
            best = list(names), self._first_fitting(self._with_rows()[0]).header or self.ranked[0].rows[0]
        missing, row = best
        cause = describe_missing(missing[0], names[missing[0]], row.fields)
        if len(row.fields) == 1:
            cause += f"; name any other delimiter with --delimiter (a header is sought in {SAMPLE_ROWS} rows)"
        raise self.head.mismatch(row, cause)

    def by_shape(self) -> Guess:
        """With no names to go by, it takes the first row that is as wide as the others and is no title."""
        if self._is_one_column():
            reading = min(self._with_rows(), key=lambda reading: reading.width > 1)
            guess = Guess(reading, (reading.rows or reading.remarks)[0])
        else:
            guess = self._settled([self._first_fitting(reading) for reading in self._tied()])
            others = (self._first_fitting(reading) for reading in self.ranked if guess.doubts and guess.above)
            guess = next((other for other in others if other.is_beyond_doubt()), guess)
        guess = self._among_remarks(guess)
        if guess.header and guess.has_record_for_header():
            cause = "this line is taken for the header, but looks like a record"
            return guess.doubting(guess.header, "header", f"{cause}; if it is one, use header=False or --no-header")
        return guess

    def _with_rows(self) -> list[Reading]:
        if readings := [reading for reading in self.ranked if reading.rows or (self.head.is_whole and reading.remarks)]:
            return readings
        raise InputError(
            f"{self.head.name}: the header does not end within the limit of {LARGEST_HEAD >> 20} MiB; "
            "if a quote is left open and is plain text, use --quote none"
        )

    def _missing(self, row: HeadRow, names: Named) -> list[Name]:
        titles = Titles(row.fields, self.head.name)
        return [name for name, column in names.items() if not titles.matches(name, column)]

    def _tied(self) -> list[Reading]:
        best = self.ranked[0]
        tied = [reading for reading in self.ranked if reading.width > 1 and reading.share == best.share]
        return tied or [best]

    def _settled(self, guesses: list[Guess]) -> Guess:
        """Chooses among delimiters that split the rows equally well."""
        guess, *rivals = guesses
        ours = guess.reading
        for rival in rivals if ours.dialect.delimiter != "\t" else ():
            if not self._is_punctuation(theirs := rival.reading):
                marks = f"{ours.dialect.delimiter!r} and {theirs.dialect.delimiter!r}"
                cause = f"both {marks} split the rows evenly; name the delimiter with --delimiter"
                if theirs.width > ours.width or len(rival.above) < len(guess.above) or self._is_punctuation(ours):
                    raise InputError(f"{self.head.where(ours.rows[0])}: {cause}")
                return guess.doubting(ours.rows[0], "delimiter", f"{cause} if it is not the first")
        return guess

    def _is_punctuation(self, reading: Reading) -> bool:
        """Returns True if the delimiter stands only before spaces or as a comma in numbers, as it would in values."""
        mark = reading.dialect.delimiter.encode()
        text = self.head.data[reading.rows[0].start : reading.rows[-1].end]
        return mark not in re.sub(rb"(?<![\d,])\d[\d.]*,\d+(?![\d,])", b"", text).replace(mark + b" ", b"")

    def _is_one_column(self) -> bool:
        """Returns True if the lines that a delimiter splits are the odd ones, and not a table under titles."""
        best = self._with_rows()[0]
        if best.width < 2 or len(self.readings) == 1 or len(best.rows[0].fields) > 1:
            return best.width < 2 and (bool(best.rows) or all(len(r.remarks[0].fields) < 2 for r in self._with_rows()))
        guess = self._first_fitting(best)
        if all(reading.width > 1 for reading in self.readings) or not guess.doubts:
            return False
        is_even = bool(guess.below) and all(map(best.fits, guess.below))
        top = best.rows[0].fields[0] if best.rows[0].fields else ""
        if is_even and guess.header and (best.share <= 0.5 or (top.islower() and " " not in top)):
            cause = f"this line may be a header under titles, or a value with {best.dialect.delimiter!r} in it"
            remedy = "name the delimiter with --delimiter, or for one column a character that is in no value"
            raise InputError(f"{self.head.where(guess.header)}: {cause}; {remedy}")
        return best.share <= 0.5

    def _first_fitting(self, reading: Reading) -> Guess:
        """Takes the first row that is as wide as the others and is no title, if those above it may be passed over."""
        if not reading.rows:
            return Guess(reading, reading.remarks[0])
        fitting = [
            row for row in reading.rows if reading.fits(row) and not reading.is_padded_title(row)
        ] or reading.rows
        guess = self._below_sentences(reading, fitting) or Guess(reading, fitting[0])
        is_evident = self._is_evident(guess)
        # Unless something shows that this is the header, a line above it that may be one is not passed over.
        for row in guess.above if reading.is_ragged or not is_evident else ():
            if not (row in fitting or self._may_be_title(guess, row)):
                return Guess(reading, row)
        if is_evident or not guess.header or not guess.above:
            return self._minding_tables(guess)
        cause = f"this line is taken for a title, and line {self.head.line_of(guess.header)} for the header"
        return guess.doubting(guess.above[0], "header", f"{cause}; name the `columns` or the --delimiter to be sure")

    def _below_sentences(self, reading: Reading, fitting: list[HeadRow]) -> Guess | None:
        """Returns a guess whose header lies below a sentence or two with as many commas as the rows, or else None."""
        header = next((row for row in fitting[:3] if not self.head.is_padded(reading, row)), fitting[0])
        is_sentence = any(len(field.split()) > 2 for field in fitting[0].fields) and not header.has_values
        guess = Guess(reading, header)
        return guess if header is not fitting[0] and (is_sentence or self._is_evident(guess)) else None

    def _may_be_title(self, guess: Guess, row: HeadRow) -> bool:
        assert guess.header
        if not guess.reading.fits(row):
            return row.filled < 2 or self._is_prose(guess, row)
        return bool(guess.below) and (not guess.header.has_values or (row.filled == 1 and guess.reading.width > 2))

    def _is_evident(self, guess: Guess) -> bool:
        """Returns True if the header has names over numbers, or an empty line above it and rows below."""
        assert guess.header
        gap = self.head.data[guess.above[-1].end : guess.header.start] if guess.above else b""
        is_set_off = gap and guess.below and guess.reading.fits(guess.below[0])
        return bool(is_set_off and not guess.has_record_for_header()) or guess.has_names_over_numbers()

    def _is_prose(self, guess: Guess, row: HeadRow) -> bool:
        """Returns True if a line has a space after each delimiter, unlike the header."""
        assert guess.header
        return self.head.is_padded(guess.reading, row) and not self.head.is_padded(guess.reading, guess.header)

    def _among_remarks(self, guess: Guess) -> Guess:
        """Returns the guess, or one whose header is a line that starts with #, as in `#CHROM`."""
        reading = guess.reading
        fitting: list[HeadRow] = []
        assert guess.header
        for row in reversed(reading.remarks if reading.rows and not guess.above else ()):
            if not reading.fits(row) or self.head.text(row).startswith(
                (b"##", (reading.dialect.comment or "\n").encode())
            ):
                break
            fitting.insert(0, row)
        if not fitting or guess.has_names_over_numbers():
            return guess
        plain = [
            row for row in fitting if not self._is_prose(guess, row) and (row.filled > 1 or " " not in row.fields[0])
        ]
        if guess.header.has_values:
            return Guess(reading, plain[0] if plain else fitting[-1], guess.doubts)
        if not plain:
            return guess
        cause = "this line is taken for the header; if it is a comment, use --comment '#'"
        return Guess(reading, plain[0], guess.doubts).doubting(plain[0], "header", cause)

    def _checked(self, guess: Guess, names: Named) -> Guess:
        """Returns the guess, or raises InputError if a row above the header, which is skipped, may be a record."""
        assert guess.header
        width = len(guess.header.fields)
        for row in guess.above:
            is_full = len(row.fields) == width and row.filled >= min(width, max(3, width // 2))
            if is_full and not self._is_prose(guess, row):
                header = f"line {self.head.line_of(guess.header)} is the first to name {', '.join(map(str, names))}"
                remedy = "check the names, or move the row, or give its first character to --comment"
                raise InputError(f"{self.head.where(row)}: a full row stands above the header ({header}); {remedy}")
        return self._minding_tables(guess)

    def _minding_tables(self, guess: Guess) -> Guess:
        """Warns of lines above the header that look like another table."""
        rows = [row for row in guess.above if row.filled > 1 and not self._is_prose(guess, row)]
        if guess.header and len(rows) > len({len(row.fields) for row in rows}):
            cause = f"{len(rows)} lines of several fields stand above the header, and are passed over as titles"
            remedy = f"if they are records, move them below line {self.head.line_of(guess.header)}"
            return guess.doubting(rows[0], "titles", f"{cause}; {remedy}")
        return guess


def may_be_total(line: bytes, dialect: Dialect) -> bool:
    """Returns False for most lines that `looks_like_total` would, and far sooner."""
    start = line[:64].lstrip(f" {dialect.quote or ''}".encode()).lower()
    return not b" " < start[:1] < b"\x7f" or start.startswith((dialect.delimiter.encode(), b"grand", b"su", b"total"))


def looks_like_total(row: Sequence[str], before: Sequence[str]) -> bool:
    """Returns True if a row is only numbers, after a word such as Total or below a much fuller row `before`."""
    label, *rest = [field.strip() for field in row if field.strip()] or [""]
    has_word = any(word in label.lower() for word in ("total", "sum"))
    if has_word and re.fullmatch(r"(?i)(grand |sub-?)?(totals?|sum)( \(?[a-z]+\)?)?:?", label):
        return bool(rest) and all(map(is_number, rest))
    is_sparse = 2 * (len(rest) + 1) < len(row) and all(map(str.strip, before)) and len(before) == len(row)
    return is_sparse and not row[0].strip() and all(map(is_number, [label, *rest]))
