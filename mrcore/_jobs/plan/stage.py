"""From what a job declares to the records that it shuffles."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from copy import copy
from functools import partial
from itertools import islice
from numbers import Number
from typing import Any, NamedTuple

from mrcore._formats.base import Format
from mrcore._formats.columns import Column, Name, describe_missing, typed
from mrcore._formats.objects import WHOLE_ROW
from mrcore._jobs.plan.expressions import Aggregate, Expression, First, col, columns_in, signature
from mrcore._native.rows.named_rows import row_type
from mrcore._native.rows.py_reducer import Call
from mrcore._native.rows.row_layout import Layout
from mrcore.errors import JobError

Function = Callable[..., Any]
FOLD_LETTERS = {"sum": b"s", "count": b"s", "min": b"l", "max": b"g", "mean": b"mc", "running_total": b"r"}


class Step(NamedTuple):
    """One job of a chain, as it was declared."""

    formats: Sequence[Format]
    map: Function | None
    columns: Mapping[Name, Column | None]
    where: Expression | None
    group_by: Sequence[Expression]
    order_by: Sequence[Expression]
    values: Sequence[Expression] | None
    combine: Function | None
    aggregates: Sequence[Aggregate]
    first: First | None
    reduce: Function | None
    select: Sequence[Name] | None
    has_scalar_key: bool
    has_scalar_values: bool
    build: Callable[[list[Name]], Any] | None = None  # if set, it replaces all but `formats`
    wanted: tuple[Name, ...] | None = None  # the columns that whatever takes a Python reducer's rows has named

    def named_inputs(self) -> list[Name]:
        """The columns that its input must have, as far as is known before that is opened."""
        expressions = [*self.group_by, *(aggregate._operand for aggregate in self.aggregates)]
        if not self.aggregates or self.is_running():
            expressions += self.order_by
        if not self.aggregates:
            expressions += self.values or ()
        return [] if self.map else names_in(self.where, expressions)

    def is_running(self) -> bool:
        return any(aggregate._kind == "running_total" for aggregate in self.aggregates)

    def calls_python(self) -> bool:
        return bool(self.map or self.combine or self.reduce)


def names_in(where: Expression | None, expressions: Sequence[Expression]) -> list[Name]:
    return list(dict.fromkeys(columns_in([*expressions, *([] if where is None else [where])])))


class Stage:
    """A step, once the names of its input's columns are known. It is pickled for tasks in other processes."""

    def __init__(self, step: Step, input_names: Sequence[Name], is_untyped: Callable[[Name], bool]) -> None:
        def may_hide_numbers(expression: Expression) -> bool:
            if expression._operator != "column":
                return False
            return expression._detail not in typed(step.columns) if step.map else is_untyped(expression._detail)

        self.step = step
        self._as_numbers: dict[int, tuple[str, int]] = {}  # for a fold of text, its column and its twin of numbers
        self.keys = [*step.group_by, *step.order_by]
        self.group_fields = len(step.group_by)
        self.folds = b""
        self.reduce = step.reduce
        self.output_names: list[Name] | None
        if step.aggregates:
            self._fold(step, may_hide_numbers)
        else:
            self._keep_rows(step, (list(step.columns) or [WHOLE_ROW]) if step.map else input_names)
        ordered = filter(may_hide_numbers, self.keys[len(step.group_by) :])
        self.watched = [key._then("sample") for key in ordered]
        shown = [self.values[place] for place in self.output_columns] if self.folds else self.values
        self.typed_places = {place for place, value in enumerate(shown) if not (self.reduce or may_hide_numbers(value))}
        self.row_names = names_in(step.where, [*self.keys, *self.values])  # of the rows that come out of `map`, if any
        self.input_names = list(input_names) if step.map else self.row_names

    def _fold(self, step: Step, may_hide_numbers: Callable[[Expression], bool]) -> None:
        if not step.is_running():
            self.keys = list(step.group_by)
        self.values: list[Expression] = []
        folded = []
        for aggregate in step.aggregates:
            folded.append(len(self.values))
            self.folds += FOLD_LETTERS[aggregate._kind]
            self.values += fold_inputs(aggregate)
            if aggregate._kind in ("min", "max") and may_hide_numbers(operand := aggregate._operand):
                # Only all its values can tell whether the column holds numbers, so both answers are worked out.
                self._as_numbers[folded[-1]] = f"column {operand._detail}", len(self.values)
                self.folds += FOLD_LETTERS[aggregate._kind]
                self.values.append(operand._then("trial"))
        shown = [*range(len(self.values), len(self.values) + len(self.keys)), *folded]
        names = [*(key._name for key in self.keys), *(aggregate._name for aggregate in step.aggregates)]
        self.values += self.keys
        places = selection(step.select, names)
        self.output_columns = [shown[place] for place in places]
        self.output_names = [names[place] for place in places]

    def _keep_rows(self, step: Step, names: Sequence[Name]) -> None:
        self.values = [col(name) for name in names] if step.values is None else list(step.values)
        if step.select is not None:
            self.values = [self.values[place] for place in selection(step.select, [v._name for v in self.values])]
        self.value_names = tuple(value._name for value in self.values)
        self.has_scalar_values = step.has_scalar_values or self.value_names == (WHOLE_ROW,)
        if not step.group_by and not step.reduce and not step.first:
            self.group_fields = len(self.keys)  # nothing is grouped, so all of the key may decide the partition
        if self.value_names == (WHOLE_ROW,) and not step.reduce:
            self.reduce = partial(spread_rows, step.first.rows if step.first else None)
        if self.reduce:
            self.values += self.keys[: self.group_fields]
        self.output_names = None if self.reduce else list(self.value_names)

    def taking_numbers(self, columns: Container[str]) -> "Plan":
        """Returns the plan whose `min` and `max` of these columns go by their values as numbers."""
        plan = copy(self)
        if twins := {fold: twin for fold, (column, twin) in self._as_numbers.items() if column in columns}:
            plan.output_columns = [twins.get(place, place) for place in self.output_columns]
        return plan

    @property
    def needs_whole_groups(self) -> bool:
        return bool(self.folds or self.step.first or self.step.reduce)

    def layout(self, label_size: int) -> Layout:
        fields = {signature(key): field for field, key in reversed(list(enumerate(self.keys)))}
        field_of = [-1] * len(self.folds) + [fields.get(signature(v), -1) for v in self.values[len(self.folds) :]]
        return Layout(label_size, [key._descending for key in self.keys], self.group_fields, field_of)

    def call(self, role: str, function: Function) -> Call:
        key_kind = None if self.step.has_scalar_key else tuple
        return Call(role, function, key_kind, None if self.has_scalar_values else row_type(self.value_names))


def fold_inputs(aggregate: Aggregate) -> list[Expression]:
    operand, kind = aggregate._operand, aggregate._kind
    if kind in ("min", "max") or operand._operator == "constant":
        return [operand]
    if kind == "count":
        return [operand._then("presence")]
    number = operand.cast(Number)
    return [number, number._then("presence")] if kind == "mean" else [number]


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
    """The reducer for rows that were kept whole, because nothing named their columns."""
    return islice(rows, limit)
