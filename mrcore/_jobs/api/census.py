"""The job that finds each column's type, its missing values and an example, by aggregating them all at once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from mrcore._expressions import reading
from mrcore._expressions.operators import type_of
from mrcore._expressions.syntax import Aggregate, Expression, col, constant, count
from mrcore._formats.batches.types import describe
from mrcore._formats.columns import Name
from mrcore._formats.data_types import NULL, DataType
from mrcore._formats.inference import Found
from mrcore._formats.objects import IterableTable
from mrcore._formats.outputs import Packed
from mrcore._formats.presentations import CSV
from mrcore._jobs.api.job import Job
from mrcore._jobs.plan.reducers.aggregation import Aggregation
from mrcore._jobs.plan.reducers.base import Change
from mrcore._jobs.plan.stages import Needs
from mrcore._jobs.plan.steps import Deferred, Step
from mrcore._jobs.run.back_end import rows_in
from mrcore._jobs.run.result import Result
from mrcore._native.rows import comparable
from mrcore._native.rows import inferring as sign
from mrcore._native.rows.py_rows import PackedRows
from mrcore._scans.sources import Source
from mrcore._tuples import NamedTuple

# This is checked as the type is, but also where that is sure, so that the scan notes what all the values are like.
EVIDENCE = "evidence"
KINDS = {"fraction": "number", "decimal": "number", "null": "empty"}
FAMILIES = {comparable.TEXT: "text", comparable.BYTES: "bytes", comparable.DATES: "date"}
FAMILIES |= {comparable.DATETIMES: "datetime", comparable.ZONED_DATETIMES: "datetime"}
FAMILIES |= {comparable.DURATIONS: "duration", comparable.TIMES_OF_DAY: "time"}
JSON_KINDS = {sign.TYPED_TRUTH: "bool", sign.TYPED_WHOLE: "int", sign.TYPED_FLOAT: "float", sign.TYPED_TEXT: "text"}
JSON_KINDS |= {sign.TYPED_OTHER: "nested"}


class Summary(NamedTuple):
    name: str
    type: str
    missing: int
    example: str | None


class Census(Aggregation):
    """Gives the number of rows, and then each column's number of values and its greatest."""

    counted: tuple[Expression, ...]

    def mapped(self, change: Change) -> Self:
        counted = tuple(map(noted, map(change, self.counted)))
        pairs = [(column.count(), example_of(column)) for column in counted]
        return self.replace(counted=counted, columns=(count(), *(one for pair in pairs for one in pair)))


def noted(column: Expression) -> Expression:
    return reading.assuming(column, found, EVIDENCE) if (found := reading.found_in(column)) else column


def example_of(column: Expression) -> Aggregate:
    found, type = reading.found_in(column), type_of(column)
    if type.is_opaque:
        return constant(None).max()
    is_plain = type.family in (comparable.NUMBERS, comparable.BYTES) and not type.is_uuid
    if is_plain or type.is_untyped or (found and found.kind not in ("text", "typed")):
        return column.max()
    return reading.presented(reading.value(column), CSV).cast(str).max()


def counting(names: Sequence[Name]) -> Step:
    return Step(reducer=Census(counted=tuple(map(col, names)), columns=(count(),)))


def take_census(job: Job, inputs: Any, options: Any) -> tuple[list[Summary], int, Result]:
    """Describes the rows of a job that only filters and projects its one input."""
    whole = Job()
    whole._steps = (*job._steps, Deferred((), counting))
    with whole._execution(inputs, options, Needs(form=CSV)) as execution:
        [source] = execution.chain.sources
        if isinstance(source.table, IterableTable):  # Every file is empty.
            return [], 0, execution.result
        [[total, *cells]] = PackedRows(rows_in(execution.chunks(Packed())))
        census = execution.plan.stage.reducer
        assert isinstance(census, Census)
        summaries = [
            Summary(
                name_of(column._name),
                type_name(settled_type(column, source), example),
                total - values,
                spelled(example),
            )
            for column, values, example in zip(census.counted, cells[::2], cells[1::2], strict=True)
        ]
    return summaries, total, execution.result


def name_of(name: Name) -> str:
    return name if isinstance(name, str) else f"column{name}"


def spelled(value: object) -> str | None:
    if isinstance(value, bytes):
        return value.hex()
    return None if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def settled_type(column: Expression, source: Source) -> DataType:
    found = reading.found_in(column)
    return source.type_of(found.column[1]) if found else type_of(column)


def type_name(type: DataType, example: object) -> str:
    """Gives the name that declares the type, if there is one. A SequenceFile's shows only in its values."""
    if type.is_untyped:
        type = NULL if example is None else DataType.of(example.__class__)
    if type.found:
        return found_name(type.found)
    if type.is_uuid:
        return "uuid"
    if type.field.format == "n":
        return "empty" if type.is_exact else "number"
    return FAMILIES.get(type.family or "") or KINDS.get(kind := type.number_kind or describe(type.field), kind)


def found_name(found: Found) -> str:
    name = KINDS.get(found.kind, found.kind)
    if found.kind == "typed":
        kinds = [kind for bit, kind in JSON_KINDS.items() if found.signs & bit]
        name = " or ".join(kinds).replace("int or float", "float") or "empty"
    if name == "text" and found.leaning:
        return f"text, ordered as {KINDS.get(found.leaning, found.leaning)}"
    return name
