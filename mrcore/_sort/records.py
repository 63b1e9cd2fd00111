"""`--csv`: a job that orders CSV records by typed columns and passes on their bytes."""

from __future__ import annotations

import codecs
import re
from collections.abc import Sequence
from datetime import date, datetime
from numbers import Real
from typing import Any

from mrcore._cli import reading
from mrcore._cli.sort_options import SortOptions
from mrcore._engine.budget import Budget
from mrcore._formats.base import Mismatch
from mrcore._formats.columns import Name, Titles, loosely
from mrcore._formats.conventions import Conventions
from mrcore._formats.delimited.formats import Csv
from mrcore._formats.delimited.splits import TextTable
from mrcore._formats.outputs import OutputFormat
from mrcore._io.files import HEAD_SIZE, Input, is_utf8
from mrcore._io.output_file import Output
from mrcore._jobs.api.job import Job
from mrcore._jobs.plan.expressions import Expression, col, first
from mrcore._jobs.run.driver import Execution
from mrcore._jobs.run.result import Result
from mrcore._native.rows.sinks import Sink
from mrcore._native.text.scanner import WHOLE_ROW
from mrcore._native.text.verbatim_sink import VerbatimSink
from mrcore.errors import InputError, JobError

RECORD = "\0record"  # no header can have a column of this name
POSITION = "[1-9][0-9]{0,8}"
TYPES = {"text": str, "number": Real, "int": int, "float": float, "bool": bool, "date": date, "datetime": datetime}
TYPE_NAMES = ["nocase", *TYPES]
DEFAULT_TYPES = {"f": "nocase", "g": "float", "n": "number"}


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


def sort_records(paths: list[str], options: SortOptions, budget: Budget, output: Output) -> Result:
    keys = [parse_key(text, options) for text in options.all("k")]
    if not keys:
        raise JobError("--csv needs a column to sort by, as in -k city -k total:number:desc")
    records = CsvRecords("no-header" not in options, options.one("escape"))
    if "u" in options:
        job = Job(input=records, group_by=keys, values=RECORD, reduce=first())
    else:
        job = Job(input=records, order_by=keys, values=RECORD)
    encoding = options.one("encoding")
    encoder = codecs.getincrementalencoder(encoding)() if encoding and not is_utf8(encoding) else None
    settings = {"memory": budget.total, "threads": budget.workers, "tmp": options.spill_folder()}
    settings |= {"delimiter": options.separator().decode("latin-1") or None}
    settings |= reading.keywords(lambda flag: options.all(flag.name))
    with open_job(job, paths, settings, options.all("k")) as execution:
        chunks = execution.output(Verbatim(records))
        output.write(encoder.encode(records.top.decode()) if encoder else records.top)
        for _, chunk in chunks:
            output.write(encoder.encode(str(memoryview(chunk), "utf-8")) if encoder else chunk)
    return execution.result


def open_job(job: Job, paths: list[str], settings: Any, keys: list[str]) -> Execution:
    try:
        return job._execution(paths, settings)
    except Mismatch as error:
        for key in keys:
            name = split_key(key)[0]
            if ":" in name and f"named {name};" in str(error):
                word = name.rpartition(":")[2]
                raise JobError(f"{error}. And {word!r} is not a type: those are {', '.join(TYPE_NAMES)}") from None
        raise


def split_key(text: str) -> tuple[str, ...]:
    """COLUMN[:TYPE][:asc|:desc], with "" for what is left out. A column's name may hold colons too."""
    match = re.fullmatch(f"(.*?)(?::({'|'.join(TYPE_NAMES)}))?(?::(asc|desc))?", text, re.DOTALL)
    assert match
    return match.groups("")


def parse_key(text: str, options: SortOptions) -> Expression:
    """What the key leaves out comes from -f, -g, -n and -r."""
    name, kind, direction = split_key(text)
    kind = kind or next((kind for letter, kind in DEFAULT_TYPES.items() if letter in options), "")
    if "no-header" in options and not re.fullmatch(POSITION, name):
        raise JobError(f"-k {text}: with --no-header, a column is given by its number, from 1")
    key = col(int(name) - 1 if "no-header" in options else name)
    key = key.cast(TYPES[kind]) if kind in TYPES else key.upper() if kind == "nocase" else key
    return key.desc() if direction == "desc" or (not direction and "r" in options) else key
