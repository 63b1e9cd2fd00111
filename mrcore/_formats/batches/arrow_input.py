"""Reading whatever speaks Arrow's capsule interface."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from mrcore._formats.batches.sources import BatchInput, BatchSlice, Portion
from mrcore._formats.batches.types import describe, storage_of
from mrcore._native.columns.arrow_import import ImportedStream, import_array, import_schema
from mrcore._native.columns.column_source import ColumnReader
from mrcore._native.columns.model import ORDERED, STRUCT, Array, Field
from mrcore._native.rows.expressions import InputColumn
from mrcore._native.rows.py_rows import SourceRecords
from mrcore.errors import InputError

NO_NULLS = Array(0, 0, [0], None)


class ArrowInput(BatchInput):
    """Reads one stream or array, and any number more of the same type."""

    def __init__(self, first: Any, rest: Iterable[Any] = ()) -> None:
        self._field, self._arrays = import_arrow(first)
        self._rest = rest
        self.is_scalar = self._field.format != STRUCT
        self.fields = [self._field] if self.is_scalar else list(self._field.children)
        # Each ordered dictionary's values are filled in when they come, for every plan that holds its field.
        self.fields = [field._replace(categories=[]) if field.flags & ORDERED else field for field in self.fields]
        self.metadata = None if self.is_scalar else self._field.metadata

    def batches(self, places: Sequence[int], size: int) -> Iterator[tuple[Array, int]]:
        for array in self._all_arrays():
            if not array.length:
                continue
            if self.is_scalar:
                columns, array = [array], NO_NULLS._replace(length=array.length)
            else:
                columns = [
                    one._replace(length=array.length, offset=one.offset + array.offset) for one in array.children
                ]
            for place in places:
                self._note_categories(place, columns[place])
            held = sum(map(footprint, self.fields, columns))
            yield array._replace(children=[columns[place] for place in places]), held

    def _all_arrays(self) -> Iterator[Array]:
        arrays, self._arrays = self._arrays, iter(())
        yield from arrays
        for number, source in enumerate(self._rest, 2):
            field, arrays = import_arrow(source)
            for first, this in zip_longest(self._field.children or [self._field], field.children or [field]):
                if shape(first) != shape(this):
                    raise InputError(f"Arrow input {number} has {shape(this)} where the first has {shape(first)}")
            yield from arrays

    def _note_categories(self, place: int, column: Array) -> None:
        field = self.fields[place]
        if not field.flags & ORDERED or not column.dictionary or field.categories:
            return
        if storage := self.storage(place).values:
            reader = ColumnReader(storage, column.dictionary)
            source = Portion([BatchSlice([reader], NO_NULLS, 0, column.dictionary.length)], [""], 1).open()
            values = SourceRecords(source, [InputColumn("", 0)], None, True)
            assert isinstance(field.categories, list)
            field.categories.extend(value for value in values if value is not None)


def import_arrow(source: Any) -> tuple[Field, Iterator[Array]]:
    if hasattr(source, "__arrow_c_stream__"):
        stream = ImportedStream(source.__arrow_c_stream__())
        return stream.field, stream
    if not hasattr(source, "__arrow_c_array__"):
        raise InputError(f"a series of Arrow batches holds a {type(source).__name__}")
    schema, array = source.__arrow_c_array__()
    return import_schema(schema), iter([import_array(array)])


def shape(field: Field | None) -> str:
    """Returns a description that is equal for columns that are read alike."""
    if field is None:
        return "no column"
    indices = f" indexed by {describe(field._replace(dictionary=None))}" if field.dictionary else ""
    return f"the column {field.name!r} of {describe(field)}{indices}"


def footprint(field: Field, array: Array) -> int:
    """Returns roughly the bytes that a column of any type keeps alive."""
    if field.dictionary and array.dictionary:
        return 4 * array.length + footprint(field.dictionary, array.dictionary)
    if storage := storage_of(field):
        return ColumnReader(storage, array).size
    return 16 * array.length + sum(map(footprint, field.children, array.children))
