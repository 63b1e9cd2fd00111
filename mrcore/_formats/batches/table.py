"""Arrow streams and NumPy arrays as a job's input."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import count
from typing import Any

from mrcore._formats.base import Schema, Sizing, Split, Table
from mrcore._formats.batches.sources import BatchInput, Portion
from mrcore._formats.column_types import NUMPY_OBJECTS, ColumnType
from mrcore._formats.columns import Name, Titles, describe_missing, typed
from mrcore._formats.conventions import Conventions
from mrcore._formats.objects import Declared
from mrcore._native.rows.batch import Source
from mrcore._native.rows.packed_rows import ParcelSource, pack_parcel
from mrcore.errors import InputError


class BatchTable(Table):
    """Declared columns are taken by name, or by position if the input has no names."""

    def __init__(self, input: BatchInput, declared: Declared, conventions: Conventions) -> None:
        self.input, self._declared = input, declared
        titles = [field.name for field in input.fields]
        if declared and not any(titles):
            if len(declared) != len(titles):
                raise InputError(f"the job declares the columns {list(declared)}, but its input has {len(titles)}")
            titles[:] = map(str, declared)
        self._titles = Titles(titles, "the input")
        names = list(declared) or self._titles.names()
        has_objects = any(field.format == NUMPY_OBJECTS for field in input.fields)
        self.schema = Schema(names, typed(declared), conventions, input.is_scalar, False, has_objects)
        self.places: dict[Name, int] = {}

    def own_type(self, name: Name) -> ColumnType:
        place = self._titles.find(name, self._declared.get(name))
        return ColumnType.unknown() if place is None else ColumnType.like(self.input.fields[place])

    def pick(self, names: Sequence[Name]) -> None:
        for name in names:
            column = self._declared.get(name)
            if (place := self._titles.find(name, column)) is None:
                raise InputError(f"the input has {describe_missing(name, column, self._titles.names())}")
            self.input.storage(place)
            self.places[name] = place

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
