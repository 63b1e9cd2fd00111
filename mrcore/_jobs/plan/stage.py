"""A step, once its inputs are open: the records that it shuffles, its reducer, and its output's names and types."""

from collections.abc import Container, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from mrcore._formats.base import Table
from mrcore._formats.column_types import ColumnType
from mrcore._formats.columns import Carried, Name, describe_missing
from mrcore._formats.conventions import Conventions
from mrcore._formats.objects import WHOLE_ROW, IterableTable, object_schema
from mrcore._jobs.plan.expressions import Expression, col, signature
from mrcore._jobs.plan.frames import Frames
from mrcore._jobs.plan.operators import type_of
from mrcore._jobs.plan.reducers import REDUCTIONS, MakeFold
from mrcore._jobs.plan.step import COLUMNS, COLUMNS_LATER, FRAMES, Function, Step, names_in
from mrcore._jobs.plan.uses import check_uses, in_own_order
from mrcore._native.columns.model import Findings
from mrcore._native.rows.named_rows import row_type
from mrcore._native.rows.py_reducer import Call
from mrcore._native.rows.row_layout import Layout
from mrcore.errors import JobError


class Intake:
    """One input of a stage: how its rows become records. It is pickled for map tasks in other processes.

    A record's values are the inputs of the `folds`, if any, and then what the reducer is to see. `columns` are the
    types of those that a native reducer gives, and `places` says where in the values each of them is.
    """

    def __init__(self, step: Step, table: Table) -> None:
        names = list(table.schema.names)
        if step.build:
            if WHOLE_ROW in names:
                raise JobError("this job is built from its input's column names, and these rows have none")
            built = step.build(list(names))
            wanted = tuple(built.returns) or step.wanted
            step = built._replace(wanted=wanted, is_table=step.is_table, destination=step.destination)
        rows = IterableTable((), object_schema(step.columns, table.schema.conventions)) if step.map else table
        self.step, self.reduce = step, step.reduce
        self.keys = [*step.group_by, *(step.order_by if step.is_running() or not step.aggregates else ())]
        self.group_fields = len(step.group_by)
        self.folds: list[MakeFold] = []
        self.twins: dict[int, tuple[str, int]] = {}  # A fold of untyped text has its column, and a twin for numbers.
        self.values: list[Expression] = []
        shown = self._fold(rows) if step.aggregates else self._keep_rows(rows)
        self.places, self.columns = [place for place, _ in shown], [column for _, column in shown]
        ordered = self.keys[len(step.group_by) :]
        self.watched = [key._then("sample") for key in ordered if type_of(key, rows.type_of).is_untyped]
        self.row_names = names_in(step.where, [*self.keys, *self.values])  # With a `map`, these are of what it gives.
        self.input_names = names if step.map else self.row_names
        table.pick(self.input_names)
        worked_on = [*self.keys, *self.values[: len(self.folds)], *filter(has_operands, self.values)]
        self.warnings = check_uses(step, worked_on, rows)
        self.keys = [in_own_order(key, rows) for key in self.keys]
        self.stored = self.values  # These are the values as they are read, which `carry` may change.
        self.is_carried = False
        self.findings: Sequence[Findings] = ()  # For frames, the map phase finds what all the values are like.
        if step.destination >= FRAMES and not step.map:
            table.gather_categories(self.input_names)

    def may_carry(self, table: Table) -> bool:
        """Tells whether any values go from a typed table to Arrow or Parquet, with nothing to look at them."""
        step = self.step
        is_passing = step.destination >= COLUMNS_LATER and not (step.map or self.reduce or self.folds)
        return is_passing and any(is_as_read(value, table) for value in self.values)

    def carry(self, table: Table) -> None:
        """Has all the values packed into one cell if that can be, and otherwise lets no value be a fault."""
        from mrcore._formats.batches.types import may_have_faults

        self.is_carried = self.step.destination == COLUMNS and all(is_as_read(value, table) for value in self.values)
        if self.is_carried:
            self.stored = [carried([value._detail for value in self.values], True)]
        else:
            needed = names_in(self.step.where, self.keys)
            self.stored = [
                carried([value._detail], False)
                if is_as_read(value, table) and value._detail not in needed and may_have_faults(column.field)
                else value
                for value, column in zip(self.values, self.columns, strict=True)
            ]
        self.row_names = names_in(self.step.where, [*self.keys, *self.stored])
        table.pick(self.row_names)

    def _fold(self, rows: Table) -> list[tuple[int, ColumnType]]:
        folded = []
        for aggregate in self.step.aggregates:
            reduction, operand, place = REDUCTIONS[aggregate._kind], aggregate._operand, len(self.folds)
            folds, given = reduction.folds(operand), type_of(operand, rows.type_of)
            folded.append((place, reduction.type(given).named(aggregate._name)))
            if reduction.tries_numbers and given.is_untyped:
                self.twins[place] = f"column {operand._detail}", place + len(folds)
                folds += reduction.folds(operand._then("trial"))
            self.folds += [fold for fold, _ in folds]
            self.values += [value for _, value in folds]
        keys = [type_of(key, rows.type_of).named(key._name) for key in self.keys]
        shown = [*enumerate(keys, len(self.values)), *folded]
        self.values += self.keys
        names = [*(key._name for key in self.keys), *(aggregate._name for aggregate in self.step.aggregates)]
        return [shown[place] for place in selection(self.step.select, names)]

    def _keep_rows(self, rows: Table) -> list[tuple[int, ColumnType]]:
        step = self.step
        labels = rows.row_labels if step.destination == COLUMNS and not step.reduce else ()
        values = [col(name) for name in [*rows.schema.names, *labels]] if step.values is None else step.values
        self.values = [values[place] for place in selection(step.select, [value._name for value in values])]
        shown = list(enumerate(type_of(value, rows.type_of).named(value._name) for value in self.values))
        self.value_names = tuple(value._name for value in self.values)
        if not step.group_by and not step.reduce and not step.first:
            self.group_fields = len(self.keys)  # Nothing is grouped, so all of the key may decide the partition.
        if self.value_names == (WHOLE_ROW,) and isinstance(step.reduce, Frames):
            raise JobError("a frame has columns, and these rows have none; name them with `columns`")
        if self.value_names == (WHOLE_ROW,) and not step.reduce:
            self.reduce = partial(spread_rows, step.first.rows if step.first else None)
        if self.reduce:
            self.values += self.keys[: self.group_fields]
        return shown

    def layout(self, label_size: int) -> Layout:
        fields = {signature(key): field for field, key in reversed(list(enumerate(self.keys)))}
        field_of = [-1] * len(self.folds) + [fields.get(signature(v), -1) for v in self.stored[len(self.folds) :]]
        return Layout(label_size, [key._descending for key in self.keys], self.group_fields, field_of)

    def call(self, role: str, function: Function) -> Call:
        has_scalar_values = self.step.has_scalar_values or self.value_names == (WHOLE_ROW,)
        key_kind = None if self.step.has_scalar_key else tuple
        return Call(role, function, key_kind, None if has_scalar_values else row_type(self.value_names))


class Stage:
    """One shuffle and its reducer. `schema` is None if only a Python reducer's rows can tell what the columns are."""

    def __init__(self, inputs: Sequence[Intake]) -> None:
        [first] = self.inputs = list(inputs)
        self.step, self.places = first.step, first.places
        returned = IterableTable((), object_schema(self.step.returns, Conventions()))
        declared = [returned.type_of(name).named(name) for name in self.step.returns]
        self.schema = declared or None if first.reduce else first.columns
        self.names = None if self.schema is None else [column.field.name for column in self.schema]
        is_map = isinstance(self.step.reduce, Frames) and self.step.reduce.is_map
        self.needs_whole_groups = bool(first.folds or self.step.first or self.step.reduce) and not is_map
        self.passes_records = first.is_carried and not self.step.first  # No reducer need look at them.

    def order(self) -> list[tuple[int, bool]]:
        """Lists the output columns by which a part's rows are sorted, each with whether it descends."""
        [intake], order = self.inputs, []
        shown = [signature(intake.values[place]) if place >= len(intake.folds) else None for place in self.places]
        for key in () if intake.reduce else intake.keys:
            if signature(key) not in shown:
                break
            order.append((shown.index(signature(key)), key._descending))
        return order

    def take_numbers(self, columns: Container[str]) -> None:
        """Has `min` and `max` of these untyped columns go by their values as numbers."""
        twins = {fold: twin for fold, (column, twin) in self.inputs[0].twins.items() if column in columns}
        self.places = [twins.get(place, place) for place in self.places]


def has_operands(expression: Expression) -> bool:
    return bool(expression._operands)


def is_as_read(value: Expression, table: Table) -> bool:
    return value._operator == "column" and value._detail not in table.schema.columns and table.can_carry(value._detail)


def carried(names: Sequence[Name], is_row: bool) -> Expression:
    return Expression("column", (), Carried(tuple(names), is_row), names[0])


def selection(select: Sequence[Name] | None, names: Sequence[Name]) -> list[int]:
    if select is None:
        return list(range(len(names)))
    for name in select:
        if names.count(name) > 1:
            raise JobError(f"select: {names.count(name)} output columns are named {name!r}; give them an alias")
        if name not in names:
            raise JobError(f"select: {describe_missing(name, None, names)}")
    return [names.index(name) for name in select]


def spread_rows(limit: int | None, key: object, rows: Iterator[Any]) -> Iterator[Any]:
    """Is the reducer for rows that were kept whole, because nothing named their columns."""
    return islice(rows, limit)
