"""Output rows, packed, as batches of columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar

from mrcore._formats.batches.shapes import shape_of
from mrcore._formats.batches.types import describe, format_for
from mrcore._formats.data_types import DataType
from mrcore._native.columns.arrow_import import import_schema
from mrcore._native.columns.model import STRUCT, ColumnStatistics, Field
from mrcore._native.rows.named_rows import arrangement
from mrcore._native.sort.merge import Merge
from mrcore._tuples import NamedTuple
from mrcore.errors import JobError, OutputError, WrongArgument

if TYPE_CHECKING:
    from mrcore._formats.batches.pass_through import PassThroughLayout

Shown = TypeVar("Shown")
RowMerges = Callable[[], Iterable[Merge]]  # Each call gives all the rows, from the start.


class OutputColumns(NamedTuple):
    columns: Sequence[DataType] | None  # It is None if not even their number is known.
    metadata: bytes | None = None
    order: Sequence[int] | None = None  # The rows' columns are shown in this order, if it is not theirs.
    ordering: Sequence[tuple[int, bool]] = ()  # The rows are sorted by these columns, each of which may descend.
    pass_through: PassThroughLayout | None = None  # If it is set, the rows are packed columns and not cells.

    def as_asked(self, columns: Any) -> OutputColumns:
        """Applies the names, or the Arrow schema, that the user gave. A name that a column has already finds that."""
        if columns is None:
            return self
        asked = asked_for(columns)
        if self.columns is None or asked.columns is None:
            return asked
        names = [column.field.name for column in self.columns]
        if len(names) != len(asked.columns):
            raise JobError(f"`columns` has {len(asked.columns)} columns, but the output's are {names}")
        places = arrangement(names, [column.field.name for column in asked.columns])
        order = [place or 0 for place in places] if places else range(len(names))
        by_place = dict(zip(order, asked.columns, strict=True))
        merged = [
            by_place[place] if by_place[place].is_exact else known.named(by_place[place].field.name)
            for place, known in enumerate(self.columns)
        ]
        return OutputColumns(merged, asked.metadata, order, self.ordering, self.pass_through)

    def shown(self, columns: Sequence[Shown]) -> tuple[Shown, ...]:
        return tuple(columns if self.order is None else map(columns.__getitem__, self.order))

    @property
    def is_exact(self) -> bool:
        return self.columns is not None and all(column.is_exact for column in self.columns)

    def schema(self) -> Field:
        """Gives the table's type, once it `is_exact`."""
        return Field(STRUCT, "", 0, self.metadata, tuple(distinct(column.field for column in self.columns or ())))


def fields_for(columns: Sequence[DataType], statistics: Sequence[ColumnStatistics]) -> list[Field]:
    return distinct(
        column.field if column.is_exact or not found.types else Field(format_for(found) or "", column.field.name)
        for column, found in zip(columns, statistics, strict=True)
    )


def asked_for(columns: Any) -> OutputColumns:
    if isinstance(columns, list | tuple) and all(isinstance(name, str) for name in columns):
        return OutputColumns(list(map(DataType.unknown, columns)))
    if not hasattr(columns, "__arrow_c_schema__"):
        raise WrongArgument(f"`columns` is a list of names or an Arrow schema, not {columns!r}")
    schema = import_schema(columns.__arrow_c_schema__())
    for field in schema.children:
        if shape_of(field) is None:
            raise JobError(f"columns: {field.name} has the unsupported type {describe(field)}")
    return OutputColumns([DataType(field, True) for field in schema.children], schema.metadata)


def typed(field: Field, found: ColumnStatistics) -> Field:
    if not field.format:
        types = " and ".join(sorted(found.types))
        cause = f"no Arrow type holds all its values ({types})"
        raise OutputError(f"output column {field.name}: {cause}; give it one with --type COLUMN:TYPE")
    return field


def distinct(fields: Iterable[Field]) -> list[Field]:
    """Gives each field a name of its own."""
    named: dict[str, Field] = {}
    for place, field in enumerate(fields):
        stem = field.name or f"column{place}"
        name = next(name for n in count() if (name := f"{stem}_{n}" if n else stem) not in named)
        named[name] = field._replace(name=name)
    return list(named.values())
