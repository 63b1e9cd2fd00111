"""`--csv`: a job that orders CSV records by typed columns and passes on their bytes."""

from __future__ import annotations

import codecs
import re
from collections.abc import Sequence
from typing import Any

from mrcore._formats.base import Mismatch
from mrcore._formats.columns import Name, Titles, loosely
from mrcore._formats.conventions import Conventions
from mrcore._formats.delimited.formats import Csv
from mrcore._formats.delimited.splits import TextTable
from mrcore._formats.outputs import OutputFormat
from mrcore._io.files import HEAD_SIZE, Input, is_utf8
from mrcore._io.output_file import Output
from mrcore._jobs.api.job import Job
from mrcore._jobs.plan.expressions import Expression, first
from mrcore._jobs.run.result import Result
from mrcore._native.rows.sinks import Sink
from mrcore._native.text.scanner import WHOLE_ROW
from mrcore._native.text.verbatim_sink import VerbatimSink
from mrcore.errors import InputError

RECORD = "\0record"  # No header can have a column of this name.
POSITION = "[1-9][0-9]{0,8}"


class CsvRecords(Csv):
    """CSV with one more column, RECORD. It keeps what stands before the first file's records."""

    def __init__(self, has_header: bool, escape: str | None) -> None:
        super().__init__(header=has_header, escape=escape)
        self.top, self.line_end = b"", b"\n"
        self._first: tuple[str, tuple[str, list[str]]] | None = None

    def _open(self, file: Input, wanted: Sequence[Name], conventions: Conventions) -> TextTable | None:
        numbers = [name for name in wanted if isinstance(name, str) and re.fullmatch(POSITION, name)]
        table = super()._open(file, [name for name in wanted if name != RECORD and name not in numbers], conventions)
        if table is None:
            return None
        fields: dict[Name, int] = {name: self._field(name, table, file.name) for name in numbers}
        shape = table.layout.shape.dialect.delimiter, [loosely(str(name)) for name in table.schema.names]
        if self._first is None:
            self._first = file.name, shape
            self._keep_top(file.head(table.start + HEAD_SIZE), table.start)
        elif shape != self._first[1]:
            cause = f"its columns or delimiter are not those of {self._first[0]}, and --csv copies records as they are"
            remedy = "`mrcore run` takes each file's columns by name, with a job such as Job(order_by=...)"
            raise InputError(f"{file.name}: {cause}; {remedy}")
        table.layout = table.layout._replace(fields={**table.layout.fields, **fields, RECORD: WHOLE_ROW})
        return table

    def _field(self, number: str, table: TextTable, where: str) -> int:
        """A key that is a number is the column with that name, or else the one at that place."""
        titles = Titles([name if isinstance(name, str) else "" for name in table.schema.names], where)
        if (field := titles.find(number)) is None and (field := titles.find(int(number) - 1)) is None:
            raise Mismatch(f"{where}: no column named {number}, and there are only {len(titles.titles)}")
        return field

    def _keep_top(self, head: bytes, start: int) -> None:
        self.top = head[:start]
        if found := re.search(rb"(\r\n|\r|\n)\Z", self.top) or re.search(rb"\r\n|\r|\n", head):
            self.line_end = found[0]
        if self.header and not self.top.endswith(self.line_end):
            self.top += self.line_end


class Verbatim(OutputFormat):
    def __init__(self, records: CsvRecords) -> None:
        super().__init__()
        self._records = records

    def sink(self, names: Sequence[Name] | None) -> Sink:
        return VerbatimSink(self._records.line_end)


def sort_records(
    paths: list[str], records: CsvRecords, keys: list[Expression], is_unique: bool, settings: Any, output: Output
) -> Result:
    if is_unique:
        job = Job(input=records, group_by=keys, values=RECORD, reduce=first())
    else:
        job = Job(input=records, order_by=keys, values=RECORD)
    encoding = settings.get("encoding")
    encoder = codecs.getincrementalencoder(encoding)() if encoding and not is_utf8(encoding) else None
    with job._driver(paths, settings) as driver:
        chunks = driver.output(Verbatim(records))
        output.write(encoder.encode(records.top.decode()) if encoder else records.top)
        for _, chunk in chunks:
            output.write(encoder.encode(str(memoryview(chunk), "utf-8")) if encoder else chunk)
    return driver.result
