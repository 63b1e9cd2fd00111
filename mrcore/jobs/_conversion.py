"""Turning tables into a SequenceFile. Donations become DonationWritables."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from mrcore import Column, Csv, Expression, Job, col
from mrcore._formats.base import Format, Mismatch
from mrcore._formats.batches.output import OutputColumns
from mrcore._formats.columns import Name, Titles, describe_missing
from mrcore._formats.conventions import Conventions
from mrcore._formats.delimited.splits import TextTable
from mrcore._formats.detection import Detected, format_of
from mrcore._formats.outputs import OutputFormat
from mrcore._io.files import Input
from mrcore._jobs.run.result import Result
from mrcore._tuples import NamedTuple
from mrcore.errors import InputError, JobError
from mrcore.hadoop import SequenceFileOutput, Writable
from mrcore.hadoop._writables import Scalar, writable_for
from mrcore.jobs.writables import DONATION_WRITABLE, EXPORT_TITLES

READ_AS = {"BooleanWritable": bool, "FloatWritable": float, "DoubleWritable": float}
TEXTS = ("Text", "UTF", "BytesWritable", "raw")


class Request(NamedTuple):
    key_class: str | Writable
    value_class: str | Writable | None
    key: list[str] | None
    value: list[str] | None
    compression: str
    codec: str | None


class Export(Csv):
    """DonorsChoose's own dialect, which only CSV with its first column is taken to have."""

    def _open(self, file: Input, wanted: Sequence[Name], conventions: Conventions) -> TextTable | None:
        if format_of(file) is not Csv:
            raise Mismatch(f"{file.name}: this is not CSV")
        return super()._open(file, wanted, conventions)


def convert(
    inputs: Sequence[Any], output: str, request: Request, options: dict[str, Any], reader: Callable[[list[Format]], Job]
) -> Result:
    """`reader` makes the job that gives the rows, from the formats in which the inputs may be."""
    export = Export(types={EXPORT_TITLES["donation_id"]: str}, escape="\\", trim=False)
    conversion = Conversion(request, ", ".join(map(os.fspath, inputs)))
    job = reader([export, Detected({})]).then(Job.from_header(conversion.job_for))
    return job.write(inputs, output, format=conversion, **options)


class Conversion(OutputFormat):
    """Which columns fill which fields, of which classes. The first file's header settles that."""

    takes_names = True

    def __init__(self, request: Request, where: str) -> None:
        super().__init__()
        self._request, self._where = request, where
        self._format: OutputFormat | None = None

    def job_for(self, titles: list[Name]) -> Job:
        request, self._titles = self._request, titles
        holds_donations = all(self._find(name, DONATION_WRITABLE) is not None for name in DONATION_WRITABLE.fields)
        usual = DONATION_WRITABLE if holds_donations and not request.value else "Text"
        key = writable_for(request.key_class, "key")
        value = writable_for(request.value_class or usual, "value")
        self._format = SequenceFileOutput(key, value, compression=request.compression, codec=request.codec)

        first = self._column("donation_id", value) if value is DONATION_WRITABLE else titles[0]
        keys = self._columns(key, "--key", request.key, [first])
        values = self._columns(value, "--value", request.value, [title for title in titles if title not in keys])
        return Job(values=[*converted(key, keys), *converted(value, values)])

    def bound(self, columns: OutputColumns) -> OutputFormat:
        if self._format is None:
            raise InputError(f"{self._where}: there is nothing to convert")
        return self._format

    def _columns(self, side: Writable, flag: str, given: list[str] | None, usual: list[Name]) -> list[Name]:
        fields = [name for name, type in side.fields.items() if type != "NullWritable"]
        if given or not side.is_scalar:
            usual = [self._column(name, None if given else side) for name in given or fields]
        columns = usual if fields or given else []
        if len(columns) != len(fields) and not (flag == "--value" and isinstance(side, Scalar) and side.type == "Text"):
            raise JobError(f"{side.name} takes {len(fields)} of the columns, not {len(columns)}; choose with {flag}")
        return columns

    def _column(self, name: str, owner: Writable | None) -> Name:
        if (found := self._find(name, owner)) is None:
            raise InputError(f"{self._where}: {describe_missing(name, None, self._titles)}")
        return found

    def _find(self, name: str, owner: Writable | None = None) -> Name | None:
        aliases = Column(aliases=EXPORT_TITLES.get(name, ()) if owner is DONATION_WRITABLE else ())
        titles = Titles([title if isinstance(title, str) else "" for title in self._titles], self._where)
        place = titles.find(name, aliases)
        if place is None and name.isdecimal():
            place = titles.find(int(name) - 1)
        return None if place is None else self._titles[place]


def converted(side: Writable, columns: Sequence[Name]) -> list[Expression]:
    """Numbers are read as a job reads them. An empty one is an error, but an empty donation amount is 0."""
    types = [type for type in side.fields.values() if type != "NullWritable"]
    required = side is not DONATION_WRITABLE
    return [
        col(name).cast(Column(str, default=""))
        if type in TEXTS
        else col(name).cast(Column(READ_AS.get(type, int), default=0, required=required))
        for name, type in zip(columns, types * len(columns), strict=False)
    ]
