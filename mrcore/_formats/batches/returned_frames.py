"""The frames that a function returns, as rows to be written and as types for the output."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from itertools import repeat
from typing import Any

from mrcore._formats.batches.recognizing import is_arrow, is_pandas, open_batches
from mrcore._formats.batches.shapes import add_categories
from mrcore._formats.batches.types import describe, time_unit, type_like
from mrcore._formats.column_types import ColumnType
from mrcore._formats.columns import Name
from mrcore._native.columns.model import NULLABLE, Field
from mrcore._native.rows.py_results import SourceRows
from mrcore.errors import OutputError


def is_frame(result: Any) -> bool:
    """A pandas Series counts too, as one row whose index names its columns."""
    if isinstance(result, dict):
        return any(getattr(value, "ndim", 0) for value in result.values())
    if is_arrow(result):
        return hasattr(result, "columns") or hasattr(result, "schema") or hasattr(result, "iloc")
    return hasattr(result, "iloc") or bool(getattr(getattr(result, "dtype", None), "names", None) and result.ndim)


class ReturnedFrames:
    def __init__(self) -> None:
        self.types: dict[Name, ColumnType] = {}
        self._last: list[Field] = []

    def rows_of(self, frame: Any) -> Iterator[Any]:
        if hasattr(frame, "iloc") and frame.ndim == 1:
            if not all(isinstance(name, str) for name in frame.index):
                raise OutputError(
                    "a Series that is returned is one row, named by its index; for a column, use to_frame()"
                )
            frame = frame.to_frame().T.reset_index(drop=True).infer_objects()
        columns = open_batches(with_columns_only(frame))
        fields = [columns.field(place) for place in range(len(columns.fields) - columns.row_labels)]
        names, is_empty = tuple(field.name for field in fields), True
        if is_new := fields != self._last:
            columns.gather_categories()
        for portion in columns.portions([(place,) for place in range(len(fields))], repeat(1 << 40), 1):
            yield SourceRows(names, portion.open())
            is_empty = False
        if is_empty and names:
            yield SourceRows(names, None)
        elif is_new or any(field.dictionary for field in fields):
            self._last = fields
            for field in fields:
                own = type_like(field._replace(flags=field.flags | NULLABLE))
                self.types[field.name] = common_type(self.types.get(field.name), own)


def with_columns_only(frame: Any) -> Any:
    """A named index becomes the first columns, and a scalar in a dict of arrays is repeated for each row."""
    if is_pandas(frame) and any(name is not None and name not in frame.columns for name in frame.index.names):
        return frame.reset_index([name for name in frame.index.names if name is not None and name not in frame.columns])
    if isinstance(frame, Mapping):
        numpy, length = sys.modules["numpy"], next(len(one) for one in frame.values() if getattr(one, "ndim", 0))
        return {
            name: values if getattr(values, "ndim", 0) or isinstance(values, list) else numpy.full(length, values)
            for name, values in frame.items()
        }
    return frame


def common_type(known: ColumnType | None, new: ColumnType) -> ColumnType:
    """Where two frames differ in a column's type, its values must tell. But a duration is only a count of its unit."""
    if known is None or (known.is_sure and known.field.format == "n"):
        return new
    if new.is_sure and new.field.format == "n":
        return known
    if known.field == new.field:
        add_categories(known.field, new.field)
        return known._replace(is_sure=known.is_sure and new.is_sure)
    ours, theirs = (field.format.startswith(("tD", "tt")) and time_unit(field) for field in (known.field, new.field))
    if ours != theirs and "n" not in (known.field.format, new.field.format):
        kinds = f"{describe(known.field)} in one frame and {describe(new.field)} in another"
        raise OutputError(f"output column {new.field.name} is {kinds}; give it one type")
    return ColumnType(known.field, is_untyped=known.is_untyped)
