"""Declaring a job, and the ways to run it."""

from __future__ import annotations

import io
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, BinaryIO, ParamSpec, Self, TypeVar, Unpack

import mrcore
from mrcore._closing import Closing
from mrcore._formats.base import Format
from mrcore._formats.columns import Columns, Name, declare
from mrcore._formats.outputs import OutputFormat
from mrcore._io.files import Path
from mrcore._io.staging import staged_folder
from mrcore._io.writing import write_chunks, writing_to
from mrcore._jobs.plan.expressions import (
    Aggregate,
    Expression,
    First,
    Term,
    Terms,
    count,
    expression_of,
    expressions_of,
    first,
)
from mrcore._jobs.plan.step import Function, Step
from mrcore._jobs.run.back_end import Packed
from mrcore._jobs.run.driver import Driver
from mrcore._jobs.run.local import LocalBackEnd, rows_in
from mrcore._jobs.run.options import RunOptions, checked
from mrcore._jobs.run.result import Result, warn_of
from mrcore._native.rows.py_rows import PackedRows
from mrcore._workers.crew import Stopped
from mrcore.errors import Caution, JobError, RemoteTraceback, WrongArgument, abridged

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from mrcore._formats.batches.arrow_output import ArrowStream

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")


def without_our_frames(method: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """An error from a worker brings the traceback that matters, so the way by which it came here is left out."""

    @wraps(method)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Returned:
        try:
            return method(*arguments, **keywords)
        except Exception as error:
            if isinstance(error.__cause__, RemoteTraceback):
                error.__traceback__ = None
            raise

    return call


class Job:
    """A MapReduce job. Rows pass through its parts in this order, and any may be left out:

    - `input`: the format of its files, such as `Csv(...)` (the default) or `Lines()`; or a list, of which the first
      that fits each file is used.
    - `map(record)`: yields any number of rows, as tuples, dicts or objects with attributes.
    - `columns`: the names, or names and types, of what `map` yields, or of a Python iterable's items.
    - `where`: a condition made with `col`.
    - `group_by`: the natural key, which decides both partition and group. Groups come in its order.
    - `order_by`: the order within a group. Equal rows keep their input order.
    - `values`: what a row carries on; by default all its columns.
    - `combine(key, values)`: yields values to stand in for some of a key's values. It may run any number of times.
    - `reduce`: a function `(key, values)` that yields output rows; `first(n)`; or aggregates such as
      `[count(), col("total").sum()]`, which give the key's columns and then their own. Left out, rows pass through.
    - `select`: the output columns of a native reducer, by name, in the order wanted.

    `group_by`, `order_by` and `values` take a column's name or position, an expression, or a list of those. Functions
    get a scalar for one and a tuple for a list. `values` is lazy. Functions run in worker processes; one that is an
    object may have `setup()` and `teardown()`, which each worker calls once.
    """

    def __init__(
        self,
        *,
        input: Format | Sequence[Format] | None = None,
        map: Function | None = None,
        columns: Columns | None = None,
        where: Term | None = None,
        group_by: Terms | None = None,
        order_by: Terms | None = None,
        values: Terms | None = None,
        combine: Function | None = None,
        reduce: Function | First | Aggregate | Sequence[Aggregate] | None = None,
        select: Name | Sequence[Name] | None = None,
    ) -> None:
        step = Step(
            formats=as_list(input),
            map=map,
            columns=declare(columns),
            where=None if where is None else expression_of(where),
            group_by=expressions_of(group_by),
            order_by=expressions_of(order_by),
            values=None if values is None else expressions_of(values),
            combine=combine,
            aggregates=[] if isinstance(reduce, First) or callable(reduce) else as_list(reduce),
            first=reduce if isinstance(reduce, First) else None,
            reduce=reduce if callable(reduce) else None,
            select=None if select is None else as_list(select),
            has_scalar_key=is_scalar(group_by),
            has_scalar_values=is_scalar(values),
        )
        check(step)
        self._steps: tuple[Step, ...] = (step,)

    @classmethod
    def from_header(cls, build: Callable[[list[Name]], Job], input: Format | Sequence[Format] | None = None) -> Self:
        """A job that `build` makes from the input's column names, once the first file is open.

        A column whose title is empty or repeated is given as its position. The built job's own `input` is not used.
        """

        def build_step(names: list[Name]) -> Step:
            step, *rest = build(names)._steps
            if rest or step.build:
                raise JobError("`build` must return one plain job; call `then` on the result of from_header")
            return step

        job = cls(input=input)
        job._steps = (job._steps[0]._replace(build=build_step),)
        return job

    def then(self, other: Job) -> Job:
        """This job, with its output rows as the input of `other`.

        Columns keep their names. Those that `other` declares are taken by name, and any others by position.
        """
        if not isinstance(other, Job):
            raise WrongArgument(f"`then` takes a Job, and not {abridged(other)}")
        chained = Job()
        chained._steps = self._steps + other._steps
        return chained

    @without_our_frames
    def run(
        self,
        inputs: Any,
        output: Path | BinaryIO | None = None,
        *,
        overwrite: bool = False,
        format: OutputFormat | None = None,
        **options: Unpack[RunOptions],
    ) -> Result:
        """Run on files (a path, URL, folder, glob, "-" or a list), an iterable, NumPy arrays or an Arrow stream.

        `output` is a folder, which appears whole or not at all and must be new unless `overwrite` is set; or a binary
        file, by default standard output. Rows are tab-separated text unless `format` is one from `mrcore.hadoop`.

        - `reducers`: the number of parts. Keys are hashed to them, unless `total_order` asks for parts that are sorted
          end to end, or `partitioner` is one from `mrcore.hadoop`.
        - `memory` ("256M"; by default a quarter of the machine's), `threads`, and `tmp`, the folder for spills.
        - `encoding`, `decimal_mark` ("." or ","), `date_order` ("dmy" or "mdy"), `date_format` (as for `Column`) and
          `time_zone` (for times that have none) describe the input. So do `delimiter`, `quote`, `comment`, `trim`,
          `ragged` and `null`, which are as for `Csv`.
        - `skip_bad_records`: count bad records instead of raising InputError at the first.
        - `progress`: show a bar on standard error.
        - `spark`: a SparkSession, or a master such as "yarn", to run on. `memory` and `tmp` are then for each task.
        """
        if not isinstance(format, OutputFormat | None):
            raise WrongArgument(
                f"`format` is one from mrcore.hadoop, such as TsvOutput('gzip'), not {abridged(format)}"
            )
        if isinstance(output, io.TextIOBase) or not (
            isinstance(output, str | os.PathLike | None) or hasattr(output, "write")
        ):
            raise WrongArgument(f"`output` is a folder's path or a file that is open for bytes, not {abridged(output)}")
        format = format or OutputFormat()
        with self._driver(inputs, options) as driver:
            if isinstance(output, str | os.PathLike):
                names = [f"part-r-{number:05}{format.suffix}" for number in range(driver.options.reducers)]
                with staged_folder(output, overwrite, driver.input.paths) as staging:
                    driver.write_parts([os.path.join(staging, name) for name in names], format)
                driver.result.paths = [os.path.join(output, name) for name in names]
            else:
                chunks = (chunk for _, chunk in driver.output(format))
                encoder = partial(format.part, threads=driver.sort.budget.workers)
                write_chunks(chunks, writing_to(output or standard_output()), encoder)
        warn_of(driver.result, 3, tells_skipped=False)
        return driver.result

    @without_our_frames
    def rows(self, inputs: Any, **options: Unpack[RunOptions]) -> Rows:
        """Run as `run` does, and iterate over the output rows as tuples."""
        with ExitStack() as stack:
            driver = stack.enter_context(self._driver(inputs, options))
            chunks = driver.output(Packed())
            warn_of(driver.result, 3)
            stack.pop_all()
        return Rows(driver, PackedRows(rows_in(chunks)))

    @without_our_frames
    def to_arrow(self, inputs: Any, columns: Any = None, **options: Unpack[RunOptions]) -> ArrowStream:
        """Run as `run` does, and give the output as an Arrow stream, for pyarrow, Polars or DuckDB to read once.

        A column that passes through keeps its type, and any other's is found from its values. `columns` names them, as
        a Python reducer's need, or is an Arrow schema that sets their types too.
        """
        from mrcore._jobs.api.columnar import to_arrow

        return to_arrow(self._driver(inputs, options, columns), columns)

    @without_our_frames
    def to_numpy(self, inputs: Any, columns: Any = None, **options: Unpack[RunOptions]) -> dict[str, NDArray[Any]]:
        """The columns of `to_arrow` as NumPy arrays, masked where they have None."""
        from mrcore._jobs.api.columnar import to_numpy

        return to_numpy(self._driver(inputs, options, columns), columns)

    def _driver(self, inputs: Any, options: RunOptions, columns: Any = None) -> Driver:
        wanted = []
        if columns is not None:
            from mrcore._formats.batches.output import asked_for

            wanted = [column.field.name for column in asked_for(columns).columns or ()]
        back_end = LocalBackEnd if options.get("spark") is None else mrcore._SparkBackEnd
        return Driver(self._steps, inputs, checked(options), back_end, wanted)


class Rows(Closing, Iterator[tuple[Any, ...]]):
    """A job's output rows. Its spills and workers go when it ends, is closed or is dropped.

    `result` is complete once it has ended.
    """

    def __init__(self, driver: Driver, rows: Iterator[tuple[Any, ...]]) -> None:
        self._driver, self._rows, self.result = driver, rows, driver.result
        self._lock = threading.RLock()

    def __next__(self) -> tuple[Any, ...]:
        try:
            with self._lock:
                return next(self._rows)
        except BaseException as error:
            self.close()
            if isinstance(error, Stopped):
                raise StopIteration from None
            if isinstance(error.__cause__, RemoteTraceback):
                error.__traceback__ = None
            raise

    def close(self) -> None:
        """Ends the rows. It may be called while another thread waits for the next one."""
        self._driver.back_end.cancelled.set()
        with self._lock:
            self._rows = iter(())
            self._driver.close()

    def __del__(self) -> None:
        self.close()


def standard_output() -> BinaryIO:
    if not hasattr(sys.stdout, "buffer"):
        raise JobError("standard output takes only text here; give `output` a folder, or use `rows`")
    sys.stdout.flush()
    return sys.stdout.buffer


def as_list(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def is_scalar(terms: Terms | None) -> bool:
    return terms is not None and not isinstance(terms, list | tuple)


def check(step: Step) -> None:
    for format in step.formats:
        if not isinstance(format, Format):
            raise WrongArgument(f"`input` is a format such as Csv(), not {format!r}; files are given to `run`")
    for aggregate in step.aggregates:
        if not isinstance(aggregate, Aggregate):
            hint = "; add .sum(), .max() or the like" if isinstance(aggregate, Expression) else ""
            raise WrongArgument(f"`reduce` is a function, first(n) or aggregates, not {aggregate!r}{hint}")
    for name, function in [("map", step.map), ("combine", step.combine)]:
        if function is not None and not callable(function):
            raise WrongArgument(f"`{name}` must be a function, not {function!r}")
    if step.reduce is count or step.reduce is first:
        raise WrongArgument(f"`reduce` takes what {step.reduce.__name__}() returns; add the parentheses")
    for odd in filter(lambda name: not isinstance(name, str | int), step.select or ()):
        raise WrongArgument(f"`select` takes the names of output columns, not {odd!r}; an expression goes in `values`")
    if step.combine and not step.reduce:
        raise JobError("`combine` goes with a Python reducer; native reducers combine by themselves")
    if step.select is not None and step.reduce:
        raise JobError("`select` goes with a native reducer; a Python reducer yields the columns it wants")
    if step.is_running() and not step.order_by:
        raise JobError("a running total needs an `order_by`")
    unused = {"values": step.values is not None, "order_by": step.order_by and not step.is_running()}
    for name in filter(unused.get, unused) if step.aggregates else ():
        cause = "aggregates give the `group_by` columns and then their own, in the order of those keys"
        warnings.warn(f"`{name}` has no effect here: {cause}; chain another job with `then`", Caution, stacklevel=3)
