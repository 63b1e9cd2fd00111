"""What a Python reducer's rows tell of the output's columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mrcore._formats.column_types import ColumnType
from mrcore._formats.columns import Name
from mrcore.errors import JobError


class Naming(NamedTuple):
    names: tuple[Name, ...] | None = None  # They are those of the first row that had any.
    is_whole: bool = True  # Every row had just those.
    types: Mapping[Name, ColumnType] = {}  # Frames have told these. One is not sure if the frames differ in it.
    has_plain_rows: bool = False  # Some rows came in no frame, and may hold anything.

    def then(self, later: Naming) -> Naming:
        """Joins two tasks' namings. Each has put its rows in the order of its own first, so those must agree."""
        ours, theirs = self.names or later.names, later.names or self.names
        if ours != theirs and set(ours or ()) == set(theirs or ()):
            raise JobError(
                f"rows name their columns in different orders, {ours} and {theirs}; name them with `returns=`"
            )
        types = dict(self.types)
        for name, column in later.types.items():
            from mrcore._formats.batches.returned_frames import common_type

            types[name] = common_type(types.get(name), column)
        is_whole = self.is_whole and later.is_whole and ours == theirs
        return Naming(ours, is_whole, types, self.has_plain_rows or later.has_plain_rows)

    def applied_to(self, planned: Sequence[ColumnType] | None) -> Sequence[ColumnType] | None:
        """Returns the planned columns, or else those that the rows have named, with the types that frames gave them."""
        if not planned and self.names and self.is_whole and all(isinstance(name, str) for name in self.names):
            planned = [ColumnType.unknown(str(name)) for name in self.names]
        if not planned or not self.types or self.has_plain_rows:
            return planned or None
        return [self.types.get(column.field.name, column) if column.is_untyped else column for column in planned]
