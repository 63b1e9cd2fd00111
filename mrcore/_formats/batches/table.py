"""Arrow streams and NumPy arrays as a job's input."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import count
from typing import Any

from mrcore._formats.base import Schema, Sizing, Split
from mrcore._formats.batches.sources import BatchInput, Portion
from mrcore._formats.column_types import ColumnType
from mrcore._formats.columns import Name
from mrcore._formats.conventions import Conventions
from mrcore._formats.typed_tables import Declared, TypedTable
from mrcore._native.columns.model import STRUCT, Field
from mrcore._native.rows.batch import Source
from mrcore._native.rows.packed_rows import ParcelSource, pack_parcel
from mrcore.errors import InputError


class BatchTable(TypedTable):
    """Declared columns are taken by name, or by position if the input has no names."""

    fault, where = InputError, "the input"

    def __init__(self, input: BatchInput, declared: Declared, conventions: Conventions) -> None:
        self.input, columns = input, list(map(ColumnType.like, input.fields))
        if declared and not any(field.name for field in input.fields):
            if len(declared) != len(columns):
                raise InputError(f"the job declares the columns {list(declared)}, but its input has {len(columns)}")
            columns = list(map(ColumnType.named, columns, map(str, declared)))
        super().__init__(columns, declared, conventions)
        self.arrow_schema = Field(STRUCT, metadata=input.metadata, children=tuple(input.fields))
        has_objects = any(column.is_untyped for column in columns)
        self.schema = self.schema._replace(is_scalar=input.is_scalar, has_objects=has_objects)

    def pick(self, names: Sequence[Name]) -> None:
        super().pick(names)
        for place in self.places.values():
            self.input.storage(place)  # It refuses a type that cannot be read.

    def splits(self, sizing: Sizing) -> Iterator[Split]:
        """Splits start small where a task is slow, so that even a few rows are shared out."""
        smallest = sizing.smallest // 16 if sizing.exact else sizing.smallest
        sizes = (min(smallest << min(made // sizing.workers, 30), sizing.chunk) for made in count())
        for portion in self.input.portions(list(self.places.values()), sizes, 2 * sizing.workers + 1):
            yield BatchSplit(self.schema, portion)


class RowSplit(Split):
    def locate(self, origin: int) -> str:
        return f"row {origin}"


class BatchSplit(RowSplit):
    def __init__(self, schema: Schema, portion: Portion) -> None:
        self.schema, self.portion = schema, portion

    def open(self, names: Sequence[Name]) -> AbstractContextManager[Source]:
        return nullcontext(self.portion.open())

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process cannot see the columns' memory, so it is sent their rows."""
        return SentSplit, (self.schema, *pack_parcel(self.portion.open()), self.portion.first_number)


class SentSplit(RowSplit):
    def __init__(self, schema: Schema, parcel: bytes, first_fault: str, first_number: int) -> None:
        self.schema, self.parcel, self.first_fault, self.first_number = schema, parcel, first_fault, first_number

    def open(self, names: Sequence[Name]) -> AbstractContextManager[Source]:
        return nullcontext(ParcelSource(self.parcel, self.first_fault, len(names), self.first_number))
