"""The text formats: Csv, Tsv and Lines."""

from __future__ import annotations

import codecs
from collections.abc import Sequence

from mrcore._formats.base import Conventions, Format, Mismatch, Schema
from mrcore._formats.columns import Column, Columns, Name, describe_missing, find_column, typed
from mrcore._formats.files import Input
from mrcore._formats.headers import DELIMITERS, Dialect, Head, HeadRow
from mrcore._formats.text_splits import TextLayout, TextTable
from mrcore.errors import JobError


class Csv(Format):
    """Delimited text with quotes, as spreadsheets and the `csv` module write it.

    `columns` maps names to types or `Column`s. With a header they are found in it by name, in any order, letter case
    and spacing; other columns can be used too, as text; and title lines above it are passed over. With `header=False`
    they are all the file's columns, in order. `header=None` takes a header if there is one that names them.

    The `delimiter` is found among comma, semicolon, tab and bar unless it is given. `escape` is a character that makes
    the next one plain. `trim` drops blanks around fields; by default it is on if the first row has a space after each
    delimiter. Empty rows are passed over and counted.
    """

    _translates = False

    def __init__(
        self,
        *,
        columns: Columns | None = None,
        header: bool | None = True,
        delimiter: str | None = None,
        quote: str | None = '"',
        escape: str | None = None,
        trim: bool | None = None,
    ) -> None:
        super().__init__(columns)
        if header is None and not self.columns:
            raise JobError("header=None needs `columns`, by whose names a header is told from data")
        self.header, self.delimiter, self.quote, self.escape, self.trim = header, delimiter, quote, escape, trim
        self._dialects(delimiter)

    def _dialects(self, delimiter: str | None) -> list[Dialect]:
        marks = [mark for mark in (delimiter, self.quote, self.escape) if mark is not None]
        if len(set(marks)) < len(marks) or not all(len(m) == 1 and m.isascii() and m not in "\0\r\n" for m in marks):
            raise JobError(f"the delimiter, quote and escape must be single, different ASCII characters, not {marks}")
        candidates = delimiter or [mark for mark in DELIMITERS if mark not in marks]
        # The head is read with trimming, or `a, "b, c"` would have the wrong width.
        return [Dialect(mark, self.quote, self.escape, self.trim is not False, self._translates) for mark in candidates]

    def _open(self, file: Input, wanted: Sequence[Name], conventions: Conventions) -> TextTable | None:
        head = Head(file.name, file.head(), self._dialects(conventions.delimiter or self.delimiter))
        if head.is_empty and not (head.data and self.header is False and len(self.columns) <= 1):
            return None
        named = {name: None for name in wanted if isinstance(name, str) and self.header} | self.columns
        found = None
        if self.header is not False:
            found = head.named_header(named, optional=self.header is None) if named else head.likely_header()
        first: HeadRow | None
        if found:
            reading, first = found
            head.check_encoding(first)
            titles, start = [title.strip() for title in first.fields], first.end
        else:
            reading = head.with_width(len(self.columns)) if self.columns else head.most_regular()
            titles, start = [str(name) for name in self.columns] or [""] * max(reading.usual_width(), 1), head.start
            first = reading.rows[0] if reading.rows else None
        trims = self.trim if self.trim is not None else first is not None and head.is_padded(reading, first)
        dialect = reading.dialect._replace(trims=trims, keeps_empty_rows=self._translates and self.header is False)

        # A title that is empty or repeated cannot name its column, so that goes by position.
        names = list(self.columns) or [t if t and titles.count(t) == 1 else i for i, t in enumerate(titles)]
        fields = {}
        for name in dict.fromkeys([*names, *wanted]):
            if (field := find_column(titles, name, self.columns.get(name), file.name)) is None:
                raise Mismatch(f"{file.name}: {describe_missing(name, None, names)}")
            fields[name] = field
        schema = Schema(names, typed(self.columns), conventions._replace(delimiter=dialect.delimiter), is_text=True)
        return TextTable(file, TextLayout(schema, dialect, len(titles), fields), start)


class Tsv(Csv):
    r"""Tab-separated text as jobs write it: no quotes, and `\t`, `\n`, `\r` and `\\` for those characters.

    With `header=False`, a row that is only tabs is a row of empty values, since a job can write one.
    """

    _translates = True

    def __init__(self, *, columns: Columns | None = None, header: bool | None = False) -> None:
        super().__init__(columns=columns, header=header, delimiter="\t", quote=None, trim=False)

    def _open(self, file: Input, wanted: Sequence[Name], conventions: Conventions) -> TextTable | None:
        return super()._open(file, wanted, conventions._replace(delimiter=None))


class Lines(Format):
    """Each line of text, without its line end, as the column `line`. A `map` function is given the str itself.

    LF, CRLF and a lone CR all end a line. With `type=bytes` the lines need not be UTF-8.
    """

    def __init__(self, type: type[str] | type[bytes] | Column = str) -> None:
        super().__init__({"line": type})

    def _open(self, file: Input, wanted: Sequence[Name], conventions: Conventions) -> TextTable | None:
        fields: dict[Name, int] = {"line": 0, 0: 0}
        for name in set(wanted) - set(fields):
            raise Mismatch(f"{file.name}: {describe_missing(name, None, ['line'])}")
        schema = Schema(["line"], typed(self.columns), conventions, is_scalar=True, is_text=True)
        start = len(codecs.BOM_UTF8) * file.head().startswith(codecs.BOM_UTF8)
        return TextTable(file, TextLayout(schema, Dialect("\n"), 1, fields), start)
