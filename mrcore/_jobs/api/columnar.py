"""A job's output as columns, whose types are followed from its input as far as they can be."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from datetime import date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from mrcore._engine.ranges import whole
from mrcore._formats.batches.arrow_output import ArrowStream
from mrcore._formats.batches.output import Expected, OutputColumns, RowMerges, asked_for
from mrcore._formats.batches.table import BatchTable
from mrcore._formats.batches.types import MAX_DIGITS
from mrcore._formats.columns import Column, Name
from mrcore._jobs.plan.expressions import Aggregate, Expression
from mrcore._jobs.plan.stage import Stage, selection
from mrcore._jobs.run.driver import Execution, Packed
from mrcore._jobs.run.result import warn_of
from mrcore._native.columns.model import NULLABLE, Field
from mrcore._native.sort.merge import Merge
from mrcore._native.sort.runs import ChunkReader

if TYPE_CHECKING:
    from numpy.typing import NDArray

# The others' values decide their range, places, unit or zone.
SURE_FORMATS = {str: "u", bytes: "z", bool: "b", float: "g", date: "tdD"}
LIKELY_FORMATS = {int: "l", Decimal: f"d:{MAX_DIGITS},0", datetime: "tsu:"}

Lookup = Callable[[Name], Expected]


def to_arrow(execution: Execution, columns: Any) -> ArrowStream:
    with ExitStack() as stack:
        stack.enter_context(execution)
        output, rows = run(execution, columns, is_read_twice=False)
        return ArrowStream(output, rows, execution.budget, stack.pop_all().close)


def to_numpy(execution: Execution, columns: Any) -> dict[str, NDArray[Any]]:
    from mrcore._formats.batches.numpy_output import to_arrays

    with execution:
        return to_arrays(*run(execution, columns, is_read_twice=True))


def run(execution: Execution, columns: Any, is_read_twice: bool) -> tuple[OutputColumns, RowMerges]:
    if columns is not None:
        execution.want([column.field.name for column in asked_for(columns).columns or ()])
    if len(execution.steps) == 1:
        expected_output(execution).as_asked(columns)  # to refuse bad `columns` before the work
    chunks = execution.output(Packed())
    output = expected_output(execution).as_asked(columns)  # now with the input's categories
    warn_of(execution.result, 5)
    if output.is_sure and not is_read_twice:
        return output, lambda: [Merge([ChunkReader(chunk for _, chunk in chunks)])]
    runs = execution.keep(chunks)
    return output, lambda: (whole([run], execution.budget).open() for run in runs)


def expected_output(execution: Execution) -> OutputColumns:
    source, table = execution.input, getattr(execution.input, "table", None)
    given: dict[Name, Expected] = {}
    formats = source.plan.step.formats
    declared: Mapping[Name, Column | None] = formats[0].columns if len(formats) == 1 else {}
    if table:
        declared = table.schema.columns
    if isinstance(table, BatchTable):
        given = {name: Expected.like(table.input.fields[place]) for name, place in table.places.items()}
    columns = output_columns(source.plan, given, declared)
    for plan, upstream in execution.later:
        given = {name: columns[place] for name, place in upstream.fields.items()} if columns else {}
        columns = output_columns(plan, given, upstream.schema.columns)
    # The table's metadata describes its columns, so it holds only if they do.
    if isinstance(table, BatchTable) and [column.field for column in columns or ()] == table.input.fields:
        return OutputColumns(columns, table.input.metadata)
    return OutputColumns(columns)


def output_columns(
    plan: Stage, given: Mapping[Name, Expected], declared: Mapping[Name, Column | None]
) -> list[Expected] | None:
    step = plan.step
    if plan.output_names is None:
        return None
    if step.map:
        given, declared = {}, step.columns

    def lookup(name: Name) -> Expected:
        column = declared.get(name)
        return cast_to(column) if column else given.get(name, Expected.unknown())

    if step.aggregates:
        columns = [*(follow(key, lookup) for key in plan.keys), *(folded(one, lookup) for one in step.aggregates)]
        names = [*(key._name for key in plan.keys), *(aggregate._name for aggregate in step.aggregates)]
        columns = [columns[place] for place in selection(step.select, names)]
    else:
        columns = [follow(value, lookup) for value in plan.values]
    return list(map(Expected.named, columns, [name if isinstance(name, str) else "" for name in plan.output_names]))


def cast_to(column: Column) -> Expected:
    if column.type in SURE_FORMATS:
        return Expected(Field(SURE_FORMATS[column.type]), True)
    return Expected(Field(LIKELY_FORMATS.get(column.type, "n")))


def follow(expression: Expression, lookup: Lookup) -> Expected:
    match expression._operator:
        case "column":
            return lookup(expression._detail)
        case "cast":
            return cast_to(expression._detail)
        case "constant":
            return cast_to(Column(int)) if type(expression._detail) is int else Expected.unknown()
        case "upper" | "lower":
            return cast_to(Column(str))
        case "day":
            return cast_to(Column(date))
    return cast_to(Column(bool))


def folded(aggregate: Aggregate, lookup: Lookup) -> Expected:
    operand, kind = follow(aggregate._operand, lookup), aggregate._kind
    if kind == "count" or aggregate._operand._operator == "constant":
        return Expected(Field("l"), True)
    if kind in ("min", "max"):
        return operand._replace(field=operand.field._replace(flags=operand.field.flags | NULLABLE))
    format = (operand.field.dictionary or operand.field).format
    if format in ("e", "f", "g"):
        return Expected(Field("g"), operand.is_sure)
    if format.startswith("d:"):
        return Expected(Field(f"d:{MAX_DIGITS},{format.split(',')[1]}"), operand.is_sure and kind != "mean")
    if kind == "mean":
        return Expected(Field("g"))
    return Expected(Field(format), True) if format.startswith("tD") else Expected(Field("l"))
