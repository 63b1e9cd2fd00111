"""The text formats: Csv, Tsv and Lines."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from mrcore._formats.base import Format
from mrcore._formats.columns import Column, Columns, Header, Name, Titles, is_position, typed
from mrcore._formats.conventions import NO_QUOTE, Conventions, null_words
from mrcore._formats.delimited.guesses import Guess
from mrcore._formats.delimited.headers import DELIMITERS, Finder
from mrcore._formats.delimited.heads import Dialect, Head, Shape
from mrcore._formats.delimited.precedents import CsvTable
from mrcore._formats.delimited.splits import TextLayout, TextTable, Top
from mrcore._io.files import Input
from mrcore._io.signatures import refuse_binary
from mrcore._tuples import NamedTuple
from mrcore.errors import InputError, JobError


class Unsaid(NamedTuple):
    """An option's default. A file may speak against it, but not against the same value if that was given."""

    value: Any

    def __repr__(self) -> str:
        return repr(self.value)


USUALLY_A_HEADER, USUALLY_NO_HEADER, USUAL_QUOTE = Unsaid(True), Unsaid(False), Unsaid('"')


class Csv(Format):
    """Delimited text with quotes, as spreadsheets and the `csv` module write it.

    A column's type is found from all of its values: bool, int, fraction, date, datetime or else text. `types` maps
    some columns' names to types or `Column`s instead, or is one for all of them. `columns` is such a map too, or a list
    of names, and picks the columns that a job takes. With a header they are found in it by name, in any order, letter
    case and spacing, and title lines above it are passed over. With `header=False`, `columns` are all the file's, in
    order. `header=None` takes a header if there is one that names them.

    - `footer` is the number of rows to pass over at each file's end, such as a total.
    - `delimiter` is found among comma, semicolon, tab and bar unless it is given.
    - `quote=None` makes quotes plain text, and `escape` is a character that makes the next one plain.
    - `trim` drops blanks around fields. By default it is on if the first row has a space after each delimiter.
    - `null` has more words for a missing value, besides NA, NULL and the like, in columns that are not text.
    - `comment` is a character that starts lines to pass over.
    - `ragged` fills up short rows with empty fields, and drops empty fields past the last column.

    A header that looks like a record, a last row that looks like a total, and a quoted field that looks like several
    rows are errors until `header`, `footer` or `quote` is given, with either meaning.

    Empty rows are passed over and counted. A keyword of the same name that is given to `run` takes precedence.
    """

    _translates = False

    def __init__(
        self,
        *,
        columns: Columns | None = None,
        types: Any = None,
        header: bool | Unsaid | None = USUALLY_A_HEADER,
        footer: int | None = None,
        delimiter: str | None = None,
        quote: str | Unsaid | None = USUAL_QUOTE,
        escape: str | None = None,
        trim: bool | None = None,
        null: str | Iterable[str] = (),
        comment: str | None = None,
        ragged: bool = False,
    ) -> None:
        super().__init__(columns, types)
        if header is None and not self.columns:
            raise JobError("header=None needs `columns`, by whose names a header is told from data")
        self.header, self.delimiter, self.quote, self.escape, self.trim = header, delimiter, quote, escape, trim
        self.footer, self.null, self.comment, self.ragged = footer, null_words(null), comment, ragged
        self._dialects(own := self._merged(Conventions()))
        own.checked()

    def _merged(self, given: Conventions) -> Conventions:
        """What neither the run nor the format has said stays None."""
        return given._replace(
            delimiter=given.delimiter or self.delimiter,
            quote=given.quote or (NO_QUOTE if self.quote is None else said(self.quote)),
            escape=given.escape or self.escape,
            header=said(self.header) if given.header is None else given.header,
            footer=self.footer if given.footer is None else given.footer,
            comment=given.comment or self.comment,
            trim=self.trim if given.trim is None else given.trim,
            ragged=given.ragged or self.ragged,
            null=(*self.null, *given.null),
        )

    def _has_header(self, conventions: Conventions) -> bool | None:
        """Returns None if only a line that names the columns is one."""
        if conventions.header is not None:
            return bool(conventions.header)
        return self.header.value if isinstance(self.header, Unsaid) else None

    def _dialects(self, conventions: Conventions) -> list[Dialect]:
        delimiter, quote, escape = conventions.delimiter, quote_of(conventions), escape_of(conventions)
        marks = checked_marks(delimiter, quote, escape, conventions.comment)
        # The head is read with trimming, or `a, "b, c"` would have the wrong width.
        rest = quote, escape, conventions.comment, conventions.trim is not False, self._translates
        return [Dialect(mark, *rest) for mark in delimiter or DELIMITERS if delimiter or mark not in marks]

    def _open(self, file: Input, wanted: Sequence[Name], conventions: Conventions) -> TextTable | None:
        refuse_binary(file)
        conventions = self._merged(conventions)
        head = Head(file, not self._translates, conventions.footer or 0)
        other_marks = quote_of(conventions), conventions.comment, escape_of(conventions)
        if not conventions.delimiter and head.hinted_delimiter not in other_marks:
            conventions = conventions._replace(delimiter=head.hinted_delimiter)
        if conventions.escape is None and (quote := quote_of(conventions)):
            head.refuse_escaped_quotes(quote, self._dialects(conventions), conventions.ragged)
        if (guess := self._guess(head, wanted, conventions)) is None:
            return None
        for ambiguity in guess.ambiguities:
            if conventions.header is None or not ambiguity.is_of_header:
                raise InputError(f"{head.where(ambiguity.row)}: {ambiguity.message}")
        header, titles = guess.header, Header(self._titles(head, guess, conventions), file.name)
        titles.refuse_ambiguous(dict.fromkeys(wanted) | self.types | self.columns)
        shape = self._shape(head, guess, len(titles.titles), conventions)
        conventions = conventions._replace(delimiter=shape.dialect.delimiter)
        schema, fields = self._place(titles, wanted, conventions)
        title_lines = head.line_of(header) - 1 if header else int(head.start > head.text_start)
        top = Top(header.end if header else head.start, title_lines)
        # A job's parts have no quotes with which to show that a last row is no total.
        footer = conventions.footer or 0 if self._translates and not header else conventions.footer
        as_they_come = {name: Column(str) for name, column in (self.types | self.columns).items() if column}
        schema = schema._replace(columns=as_they_come | dict(schema.columns), is_text=True, is_delimited=True)
        table = CsvTable(file, TextLayout(schema, shape, fields, top, footer))
        start = head.data[: top.size]
        if guess.is_exact and not (shape.has_end_delimiter or shape.is_ragged):
            is_bare = self._has_header(conventions) is False and not start and conventions.trim is not None
            table.top = start if (start.endswith(b"\n") if header else is_bare) else None
        return table

    def _titles(self, head: Head, guess: Guess, conventions: Conventions) -> list[str]:
        reading, header = guess.reading, guess.header
        if not header:
            widest = max((len(row.fields) for row in reading.rows), default=0) if conventions.ragged else reading.width
            return [str(name) for name in self.columns] or [""] * max(widest, 1)
        head.check_encoding(header)
        if not header.fields:
            cause = "the header has text after a closing quote, or an unclosed quote"
            raise head.mismatch(header, f"{cause}; use --quote none if quotes are plain text here")
        titles = list(header.fields) if head.is_quoted(reading, header) else [title.strip() for title in header.fields]
        while len(titles) > max(reading.width, 1) and not titles[-1] and guess.below:
            titles.pop()  # Only the header has a delimiter at its end.
        return titles

    def _shape(self, head: Head, guess: Guess, columns: int, conventions: Conventions) -> Shape:
        reading, header, trims = guess.reading, guess.header, conventions.trim
        first = header or next(iter(reading.rows), None)
        if trims is None:
            trims = bool(first and not head.is_quoted(reading, first) and head.is_padded(reading, first))
        keeps_empty_rows = self._translates and self._has_header(conventions) is False
        is_quoted = bool(header and head.is_quoted(reading, header))
        drops_headers = bool(header and guess.is_unlike_any_record(is_quoted))
        return Shape(
            reading.dialect._replace(trims=trims, keeps_empty_rows=keeps_empty_rows),
            columns,
            has_end_delimiter=reading.ends_rows_of(columns),
            is_ragged=conventions.ragged,
            header=head.text(header) if header else b"",
            drops_headers=drops_headers,
            refuses_headers=not (drops_headers or conventions.header or is_quoted),
            trusts_quotes=conventions.quote is not None or head.shows_quoting(reading),
            ends_in_returns=bool(first and head.data[: first.end].endswith(b"\r")),
        )

    def _guess(self, head: Head, wanted: Sequence[Name], conventions: Conventions) -> Guess | None:
        """Returns None for an empty file."""

        def finder(has_remarks: bool) -> Finder:
            return Finder(head, head.readings(self._dialects(conventions), has_remarks, conventions.ragged))

        has_header = self._has_header(conventions)
        found = finder(has_header is not False)
        first = found.ranked[0]
        has_no_lines = not first.rows and (not first.remarks or conventions.comment)
        has_empty_values = has_header is False and len(self.columns) <= 1 and head.data[head.start :]
        if head.is_whole and not head.data[head.start :].strip() and has_empty_values:
            return found.without_header(self.columns)
        has_empty_rows = self._translates and has_header is False and head.data.strip(b"\r\n")
        if head.is_whole and has_no_lines and not has_empty_rows:
            return None
        if has_header is False:
            return found.without_header(self.columns)
        named = {name: None for name in wanted if has_header and not is_position(name)} | {**self.types, **self.columns}
        named = {name: column for name, column in named.items() if isinstance(name, str)}
        if has_header and (marked := found.by_quotes(named)):
            return marked
        if not named:
            return found.by_shape()
        return found.by_names(named, has_header is None) or finder(False).without_header(self.columns)


def said(option: Any) -> Any:
    return None if isinstance(option, Unsaid) else option


def quote_of(conventions: Conventions) -> str | None:
    if conventions.quote is None:
        return str(USUAL_QUOTE.value)
    return None if conventions.quote == NO_QUOTE else conventions.quote


def escape_of(conventions: Conventions) -> str | None:
    return None if conventions.escape == NO_QUOTE else conventions.escape


def checked_marks(*given: Any) -> list[str]:
    marks = [mark for mark in given if mark is not None]
    are_single = all(isinstance(m, str) and len(m) == 1 and m.isascii() and m not in "\0\r\n" for m in marks)
    if not are_single or len(set(marks)) < len(marks):
        raise JobError(
            f"the delimiter, quote, escape and comment must be single, different ASCII characters, not {marks}"
        )
    return marks


class Tsv(Csv):
    r"""Tab-separated text as jobs write it: no quotes, and `\t`, `\n`, `\r` and `\\` for those characters.

    With `header=False`, a row that is only tabs is a row of empty values, since a job can write one. The options are
    those of `Csv`.
    """

    _translates = True

    def __init__(
        self,
        *,
        columns: Columns | None = None,
        types: Any = None,
        header: bool | Unsaid | None = USUALLY_NO_HEADER,
        footer: int | None = None,
        null: str | Iterable[str] = (),
        comment: str | None = None,
        ragged: bool = False,
    ) -> None:
        own: dict[str, Any] = {"delimiter": "\t", "quote": None, "trim": False}
        super().__init__(
            columns=columns, types=types, header=header, footer=footer, null=null, comment=comment, ragged=ragged, **own
        )

    def _open(self, file: Input, wanted: Sequence[Name], conventions: Conventions) -> TextTable | None:
        return super()._open(file, wanted, conventions._replace(delimiter=None, escape=None))


class Lines(Format):
    """Each line of text, without its line end, as the column `line`. A `map` function is given the str itself.

    LF, CRLF and a lone CR all end a line. With `type=bytes` the lines need not be UTF-8.
    """

    def __init__(self, type: type[str] | type[bytes] | Column = str) -> None:
        super().__init__({"line": type})

    def _open(self, file: Input, wanted: Sequence[Name], conventions: Conventions) -> TextTable | None:
        if typed(self.columns).get("line", Column()).type is not bytes:
            refuse_binary(file)
        schema, fields = self._place(Titles(["line"], file.name), wanted, conventions)
        checked_marks(conventions.comment)
        shape = Shape(Dialect("\n", comment=conventions.comment, trims=bool(conventions.trim)), 1)
        top = Top(Head(file, obeys_hint=False).start)
        schema = schema._replace(is_scalar=True, is_text=True)
        return TextTable(file, TextLayout(schema, shape, fields, top, conventions.footer or 0))
