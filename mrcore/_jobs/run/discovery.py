"""The one step that finds a schema which only values can tell, as after a Python function."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mrcore._formats.columns import Name
from mrcore._formats.data_types import DataType
from mrcore._jobs.plan.reducers.base import Reducer, Schema
from mrcore._jobs.plan.stages import Needs
from mrcore._native.rows.named_rows import check_same_names
from mrcore._tuples import NamedTuple
from mrcore.errors import JobError

if TYPE_CHECKING:
    from mrcore._formats.batches.output import RowMerges


class Returned(NamedTuple):
    """What the rows that Python has given tell of their columns."""

    names: tuple[Name, ...] | None = None  # They are those of the first row that had any.
    is_regular: bool = True  # Every row had just those.
    types: Mapping[Name, DataType] = {}  # Frames have told these.
    has_plain_rows: bool = False  # Some rows came in no frame, and may hold anything.

    @classmethod
    def of(cls, reducer: Reducer, results: Any, frames: Any = None) -> Returned:
        """`results` is the task's ResultWriter, if it has one, and `frames` its ReturnedFrames."""
        is_named = reducer.schema is not None or reducer.demand.names or results is None
        returned = cls() if is_named else cls(results.names, results.are_all_named)
        return returned._replace(types=frames.types, has_plain_rows=frames.has_plain_rows) if frames else returned

    def then(self, later: Returned) -> Returned:
        """Joins two tasks' reports. Each has put its rows in the order of its own first, so those must agree."""
        ours, theirs = self.names or later.names, later.names or self.names
        if ours != theirs:
            check_same_names(ours or (), theirs or ())
            raise JobError(
                f"rows name their columns in different orders, {ours} and {theirs}; name them with `returns=`"
            )
        types = dict(self.types)
        for name, column in later.types.items():
            from mrcore._formats.batches.returned_frames import with_type

            types[name] = with_type(types.get(name), column)
        is_regular = self.is_regular and later.is_regular
        return Returned(ours, is_regular, types, self.has_plain_rows or later.has_plain_rows)

    def schema(self, planned: Schema | None) -> Schema | None:
        """Returns the planned columns, or else those that the rows have named, with the types that frames gave them."""
        if planned is None and self.names and self.is_regular and all(isinstance(name, str) for name in self.names):
            planned = tuple(DataType.unknown(str(name)) for name in self.names)
        if not planned or self.has_plain_rows:
            return planned
        return tuple(self.types.get(column.field.name, column) if column.is_untyped else column for column in planned)


def discovered_schema(reducer: Reducer, returned: Returned, needs: Needs, rows: RowMerges) -> Schema | None:
    """It reads the rows only for what the `needs` ask and nothing else has told."""
    schema = returned.schema(reducer.schema)
    if not (needs.names or needs.types):
        return schema
    if schema is None and returned.names:
        raise JobError(
            f"some rows have other columns than {', '.join(map(str, returned.names))}; name them with `returns=`"
        )
    if schema is not None and (not needs.types or all(column.is_exact for column in schema)):
        return schema
    from mrcore._formats.batches.discovery import exact_types, survey

    if schema is None and needs.order:
        schema = tuple(DataType.unknown(str(name)) for name in needs.order)
    if needs.types:
        return tuple(exact_types(schema, rows, needs.takes_objects))
    return (DataType.unknown(),) * len(survey(None, rows)[0])
