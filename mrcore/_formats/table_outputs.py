"""The output formats whose columns have names: CSV, TSV with a header, JSON Lines and Parquet."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Self

from mrcore._formats.batches.output import OutputColumns, RowMerges, distinct
from mrcore._formats.column_types import ColumnType
from mrcore._formats.columns import Name
from mrcore._formats.outputs import OutputFormat
from mrcore._io.codecs import Write, codec_of_file
from mrcore._native.base.memory import Buffer
from mrcore._native.printing.csv_sink import CsvSink
from mrcore._native.printing.json_sink import JsonLinesSink
from mrcore._native.rows.sinks import Sink
from mrcore.errors import JobError, abridged

Order = Sequence[tuple[int, bool]]  # Each sorted column has its place, and whether it descends.
KNOWN = "csv, tsv, jsonl or parquet, the first three with or without a codec's suffix as in csv.gz"


class TableOutput(OutputFormat):
    """It can write only once `bound` has told it the columns."""

    names: Sequence[str] = ()

    def as_table(self) -> Self:
        return self

    def needs_values(self, columns: Sequence[ColumnType]) -> bool:
        """Tells whether the rows must be seen before any is written."""
        return False

    def bound(self, columns: OutputColumns, rows: RowMerges, order: Order, start: int = 0) -> Self:
        """Returns the format for the columns from `start` on. It reads the rows only if it `needs_values`."""
        format = copy(self)
        format.names = [field.name for field in distinct(column.field for column in (columns.columns or ())[start:])]
        return format


class CsvOutput(TableOutput):
    def __init__(self, delimiter: str, defuses: bool) -> None:
        super().__init__()
        self._delimiter, self._defuses = delimiter, defuses

    def sink(self, names: Sequence[Name] | None) -> Sink:
        return CsvSink(self._delimiter, self._defuses)

    @contextmanager
    def part(self, write: Write, threads: int = 1) -> Iterator[Write]:
        with super().part(write, threads) as take:
            if self.names:
                self.sink(None).write_row(header := Buffer(), self.names)
                take(header)
            yield take


class JsonLinesOutput(TableOutput):
    def sink(self, names: Sequence[Name] | None) -> Sink:
        return JsonLinesSink(self.names)


def table_output(name: str, defuses: bool = False) -> TableOutput:
    """Finds a format by a name such as csv.gz, or by a path that ends in one."""
    codec = codec_of_file(name)
    kind = (name.rpartition(".")[0] if codec else name).rpartition(".")[2].lower()
    format: TableOutput
    if kind == "parquet":
        from mrcore._formats.parquet.writing import ParquetOutput

        format, codec = ParquetOutput(codec), None
    elif kind in ("csv", "tsv"):
        format = CsvOutput("," if kind == "csv" else "\t", defuses)
    elif kind in ("jsonl", "ndjson"):
        format = JsonLinesOutput()
    else:
        raise JobError(f"{abridged(name)} names no format: as a suffix or as `format`, those are {KNOWN}")
    if defuses and not isinstance(format, CsvOutput):
        raise JobError("only CSV and TSV have formulas to defuse")
    format.codec, format.suffix = codec, f".{kind}{codec.suffix if codec else ''}"
    return format
