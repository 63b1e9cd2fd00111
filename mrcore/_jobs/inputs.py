"""Whatever a job is run on, as a series of map tasks."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import accumulate, chain, islice
from typing import Any, NamedTuple

from mrcore._batches.recognizing import is_arrow, is_numpy, open_batches
from mrcore._formats.base import Conventions, Format, Sizing, Table, open_table
from mrcore._formats.columns import Column, Name
from mrcore._formats.files import find_files, open_input, regular_size
from mrcore._formats.objects import WHOLE_ROW, IterableTable, object_schema
from mrcore._formats.text import Csv
from mrcore._jobs.plan import Plan, Step
from mrcore._jobs.tasks import MapTask
from mrcore.errors import JobError


class TableInput:
    """One table that is open already."""

    paths: list[str] = []  # noqa: RUF012
    size: int | None = None

    def __init__(self, step: Step, table: Table) -> None:
        self.plan = plan_for(step, table.schema.names)
        self.table = table

    def tasks(self, sizing: Sizing) -> Iterator[MapTask]:
        return (MapTask(0, split) for split in self.table.splits(sizing))


class Opener(NamedTuple):
    """How a job's files become tables. A task on a cluster takes it along, to open a compressed file there."""

    formats: Sequence[Format]
    wanted: Sequence[Name]
    conventions: Conventions
    encoding: str | None

    @contextmanager
    def open(self, path: str) -> Iterator[Table | None]:
        with open_input(path, self.encoding) as file:
            yield open_table(self.formats, file, self.wanted, self.conventions)


class FileInput:
    """Files, opened one after another. The first that is not empty settles what `all the columns` are."""

    def __init__(self, step: Step, paths: list[str], conventions: Conventions, encoding: str | None) -> None:
        if step.columns and step.formats and not step.map:
            raise JobError("`columns` names what `map` yields; a file's columns are declared in the job's `input`")
        self.paths = paths
        formats = step.formats or [Csv(columns=None if step.map else as_columns(step.columns))]
        self.opener = Opener(formats, step.named_inputs(), conventions, encoding)
        self._sizes = [regular_size(path) for path in paths]
        self.size = sum(self._sizes)
        self._tables = self._open_tables()
        self._first = list(islice(self._tables, 1))
        if self._first:
            self.plan = plan_for(step, self._first[0][1].schema.names)
        else:
            self.plan = Plan(step._replace(select=None), list(formats[0].columns))
        self.opener = self.opener._replace(wanted=self.plan.input_names)
        if self._first and not set(self.opener.wanted) <= {*step.named_inputs(), *self._first[0][1].schema.names}:
            raise JobError("a job that is built from a header must use the names it is given")

    def _open_tables(self) -> Generator[tuple[int, Table], None, None]:
        for number, path in enumerate(self.paths):
            with self.opener.open(path) as table:
                if table:
                    yield number, table

    def tasks(self, sizing: Sizing) -> Iterator[MapTask]:
        ends = list(accumulate(self._sizes))
        for number, table in chain(self._first, self._tables):
            for split in table.splits(sizing._replace(later=ends[-1] - ends[number])):
                yield MapTask(number, split)

    def close(self) -> None:
        self._tables.close()


JobInput = TableInput | FileInput


def open_job_input(
    step: Step, inputs: Any, conventions: Conventions, encoding: str | None, stack: ExitStack
) -> JobInput:
    if isinstance(inputs, str | os.PathLike):
        inputs = [os.fspath(inputs)]
    elif is_arrow(inputs) or is_numpy(inputs):
        return batch_input(step, inputs, (), conventions)
    else:
        if not isinstance(inputs, Iterable):
            raise TypeError(f"a job's input is paths, an iterable, arrays or Arrow data, not {type(inputs).__name__}")
        rest = iter(inputs)
        first = list(islice(rest, 1))
        if first and is_arrow(first[0]):
            return batch_input(step, first[0], rest, conventions)
        inputs = chain(first, rest)
        if not (first and (isinstance(first[0], os.PathLike) or (step.formats and isinstance(first[0], str)))):
            return TableInput(step, IterableTable(inputs, object_schema(declared_input(step), conventions)))
    files = FileInput(step, find_files(inputs), conventions, encoding)
    stack.callback(files.close)
    return files


def batch_input(step: Step, first: Any, rest: Iterable[Any], conventions: Conventions) -> TableInput:
    from mrcore._formats.batches import BatchTable

    table = BatchTable(open_batches(first, rest), declared_input(step), conventions)
    source = TableInput(step, table)
    table.pick(source.plan.input_names)
    return source


def declared_input(step: Step) -> dict[Name, Column | None]:
    """The columns of an input that is not a file."""
    if step.columns and not step.map:
        return dict(step.columns)
    return dict(step.formats[-1].columns) if step.formats else {}


def as_columns(declared: Any) -> dict[str, Column]:
    return {name: column or Column() for name, column in declared.items()}


def plan_for(step: Step, names: Iterable[Name]) -> Plan:
    names = list(names)
    if step.build:
        if WHOLE_ROW in names:
            raise JobError("this job is built from its input's column names, and these rows have none")
        step = step.build(list(names))
    return Plan(step, names)
