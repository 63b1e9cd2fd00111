"""The rows that a stage scans: files, a table that is open already, or the output of an earlier stage."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from mrcore._formats.assumptions import Aspects, Check
from mrcore._formats.base import Format, Sizing, Table
from mrcore._formats.columns import Column, Name, Titles, typed
from mrcore._formats.conversions import Conversion
from mrcore._formats.data_types import DataType
from mrcore._scans.opening import MapTask, WholeFiles
from mrcore._tuples import NamedTuple


class Request(NamedTuple):
    """What a job says of its input before that is opened."""

    formats: Sequence[Format]
    columns: Mapping[Name, Column | None]  # These are declared for an input that names no format.
    wanted: Sequence[Name]  # The job's expressions name these.
    has_map: bool

    @property
    def declared(self) -> dict[Name, Column | None]:
        """The columns of an input that is not a file."""
        return dict(self.columns or (self.formats[-1].columns if self.formats else {}))

    def typing(self, table: Table) -> None:
        """Gives a table that is not a file the types that the job's format declares."""
        types = typed(self.formats[-1].types) if self.formats else {}
        table.schema = table.schema._replace(columns={**types, **table.schema.columns})


class Source(ABC):
    table: Table  # Its columns are the source's. Of several files, it is the first that is not empty.
    name = "the input"
    paths: Sequence[str] = ()
    left_out: Sequence[str] = ()  # The listing of a folder has passed over these.
    size: int | None = None
    most_parts = 1  # Its rows can be spread over this many parts, by where they lie, without being counted first.
    knows_categories = False  # Its dictionaries' values are known before its rows are read.
    is_repeatable = False  # Its rows can be read again.
    may_gain_columns = False  # Rows that have not been seen may have further columns.

    @property
    def names(self) -> Sequence[Name]:
        return self.table.schema.names

    def type_of(self, name: Name) -> DataType:
        return self.table.type_of(name)

    def conversion_of(self, name: Name) -> Conversion | None:
        """Gives the type to which some of the column's values must be converted, to be like the others."""
        return None

    def has_column(self, name: Name) -> bool:
        return Titles([one if isinstance(one, str) else "" for one in self.names], self.name).find(name) is not None

    def checks(self, names: Sequence[Name], aspects: Aspects, is_exact: bool) -> tuple[Check, ...]:
        """Lists what a scan of these columns must confirm, for a plan that depends on these `aspects`."""
        return ()

    def can_pass_through(self, name: Name) -> bool:
        """Tells whether the column can go from here to Arrow or Parquet with nothing looking at its values."""
        return name not in self.table.schema.columns and self.table.can_pass_through(name)

    def gather_categories(self, names: Sequence[Name]) -> None:
        self.table.gather_categories(names)

    @abstractmethod
    def narrowed(self, names: Sequence[Name]) -> Self:
        """Returns the source of just these columns. Raises InputError if one of them cannot be read."""

    @abstractmethod
    def tasks(self, picks: Sequence[Any], sizing: Sizing, parts: int) -> Iterator[MapTask | WholeFiles]:
        """Yields the tasks in the input's order. Each will ask for the `picks`, and lies within one of the `parts`."""


class TableSource(Source):
    def __init__(self, table: Table) -> None:
        self.table = table

    def narrowed(self, names: Sequence[Name]) -> Self:
        self.table.pick(names)
        return self

    def tasks(self, picks: Sequence[Any], sizing: Sizing, parts: int) -> Iterator[MapTask]:
        self.table.pick(picks)
        return (MapTask(0, split) for split in self.table.splits(sizing))
