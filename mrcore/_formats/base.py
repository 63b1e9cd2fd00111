"""What every input format provides: Format -> a Table for each input -> Splits -> a native Source for each task."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from mrcore._formats.columns import Column, Columns, Name, declare
from mrcore._formats.files import Input
from mrcore._native.batch import Source
from mrcore.errors import InputError, JobError


class Conventions(NamedTuple):
    """How the input is written, where the user has said or its format has found out."""

    delimiter: str | None = None
    decimal_mark: str | None = None
    date_order: str | None = None

    def check(self) -> None:
        if self.decimal_mark not in (None, ".", ","):
            raise JobError(f"a decimal mark is . or , and not {self.decimal_mark!r}")
        if self.date_order not in (None, "dmy", "mdy"):
            raise JobError(f"a date order is dmy or mdy, and not {self.date_order!r}")


class Mismatch(InputError):
    """The input is not in this format. If the job names another, that is tried next."""


class Sizing(NamedTuple):
    """How an input is shared out among tasks."""

    workers: int
    smallest: int  # of a split, in bytes
    chunk: int  # of a split that is held in memory
    later: int = 0  # the bytes in the inputs that follow
    exact: bool = False  # whether a split may start on a guess

    def offsets(self, start: int, size: int) -> list[int]:
        """From `start` to `size`. Splits shrink toward the end of all input, so that workers finish together."""
        offsets = [start]
        while offsets[-1] < size:
            left = size - offsets[-1]
            step = max((left + self.later) // (2 * self.workers), self.smallest) if self.workers > 1 else left
            offsets.append(size if left - step < self.smallest // 2 else offsets[-1] + step)
        return offsets


class Schema(NamedTuple):
    """What a task needs to know of a table."""

    names: Sequence[Name]  # all the columns that a job takes when it does not say which
    columns: Mapping[Name, Column]  # those that are converted to a declared type
    conventions: Conventions = Conventions()
    is_scalar: bool = False  # a `map` function is given the only column's value, not a row
    is_text: bool = False  # every value comes as valid text, so a str column needs no conversion
    has_objects: bool = False  # an undeclared column may hold values of any mix of types


class Split(ABC):
    """One map task's input. It is pickled if the task runs in another process."""

    schema: Schema
    is_guess = False  # where its first row starts is guessed, and holds only if the split before ends just there

    @abstractmethod
    def open(self, names: Sequence[Name]) -> AbstractContextManager[Source]:
        """A source of these columns, in this order."""

    @abstractmethod
    def locate(self, origin: int) -> str:
        """Words for where a row is, such as `sales.csv, line 7`. Called only once the rows before it are known good."""

    def position(self, source: Source) -> int:
        """Where the source's next row starts, for formats that guess."""
        return 0

    def starting_at(self, start: int) -> "Split":
        """The same split, without the guess."""
        return self


class Table(ABC):
    """One input, as a format has understood it."""

    schema: Schema

    @abstractmethod
    def splits(self, sizing: Sizing) -> Iterator[Split]:
        """In the input's order."""


class Format(ABC):
    """How a job reads its input files."""

    def __init__(self, columns: Columns | None) -> None:
        self.columns = declare(columns)

    @abstractmethod
    def _open(self, file: Input, wanted: Sequence[Name], conventions: Conventions) -> Table | None:
        """None for an empty file. Raises Mismatch, having read only the head, if a column is missing."""


def open_table(
    formats: Sequence[Format], file: Input, wanted: Sequence[Name], conventions: Conventions
) -> Table | None:
    """In the first of the formats that fits."""
    for format in formats[:-1]:
        try:
            return format._open(file, wanted, conventions)
        except Mismatch:
            continue
    return formats[-1]._open(file, wanted, conventions)
