"""The options of one run of a job."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypedDict

from mrcore._formats.base import Conventions
from mrcore._formats.files import Path
from mrcore._native.partitioning import MAX_PARTITIONS, Partitioner
from mrcore.errors import JobError


class RunOptions(TypedDict, total=False):
    """As keywords. `Job.run` describes them."""

    reducers: int
    total_order: bool
    partitioner: Callable[[int], Partitioner] | None
    memory: int | str | None
    threads: int | None
    tmp: Path | None
    encoding: str | None
    delimiter: str | None
    decimal_mark: str | None
    date_order: str | None
    skip_bad_records: bool
    progress: bool
    spark: Any


class Options(NamedTuple):
    reducers: int = 1
    total_order: bool = False
    partitioner: Callable[[int], Partitioner] | None = None
    memory: int | str | None = None
    threads: int | None = None
    tmp: Path | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal_mark: str | None = None
    date_order: str | None = None
    skip_bad_records: bool = False
    progress: bool = False
    spark: Any = None

    @property
    def conventions(self) -> Conventions:
        return Conventions(self.delimiter, self.decimal_mark, self.date_order)

    def make_partitioner(self) -> Partitioner:
        """For the last job. A total order needs no labels: the sorted whole is cut afterwards."""
        return Partitioner(1) if self.total_order else (self.partitioner or Partitioner)(self.reducers)


def checked(keywords: RunOptions) -> Options:
    for name in keywords.keys() - set(Options._fields):
        raise TypeError(f"a job has no option {name!r}; it has {', '.join(Options._fields)}")
    options = Options(**keywords)
    options.conventions.check()
    if not 1 <= options.reducers <= MAX_PARTITIONS:
        raise JobError(f"the number of reducers must be from 1 to {MAX_PARTITIONS}, not {options.reducers}")
    if options.total_order and options.partitioner:
        raise JobError("a total order partitions by range, so it takes no partitioner")
    return options
