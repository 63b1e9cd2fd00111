"""Native expressions and reducers, as users write them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from mrcore._formats.columns import Column, Name
from mrcore._native.keys.py_keys import desc
from mrcore.errors import JobError, WrongArgument


class Expression:
    """A value worked out natively for each row. Start from `col`.

    Compare with `== != < <= > >=`, and join conditions with `& | ~`. None counts as false and equals only itself.
    """

    def __init__(self, operator: str, operands: tuple[Expression, ...], detail: Any, name: Name) -> None:
        self._operator, self._operands, self._detail, self._name = operator, operands, detail, name
        self._descending: bool = len(operands) == 1 and operands[0]._descending

    def __repr__(self) -> str:
        return f"<Expression {self._name}>"

    def __bool__(self) -> bool:
        raise TypeError("an expression has no truth value: join conditions with & | ~, each in parentheses")

    def __eq__(self, other: object) -> Expression:  # type: ignore[override]
        return self._with("==", other)

    def __ne__(self, other: object) -> Expression:  # type: ignore[override]
        return self._with("!=", other)

    def __lt__(self, other: object) -> Expression:
        return self._with("<", other)

    def __le__(self, other: object) -> Expression:
        return self._with("<=", other)

    def __gt__(self, other: object) -> Expression:
        return self._with(">", other)

    def __ge__(self, other: object) -> Expression:
        return self._with(">=", other)

    def __and__(self, other: Expression | bool) -> Expression:
        return self._with("&", other)

    def __or__(self, other: Expression | bool) -> Expression:
        return self._with("|", other)

    def __invert__(self) -> Expression:
        return self._then("~")

    def is_in(self, values: Iterable[object]) -> Expression:
        """Whether the value is one of these."""
        if isinstance(values, str | bytes) or not isinstance(values, Iterable):
            raise WrongArgument(f"is_in takes a collection of values, such as [{values!r}]")
        return self._then("in", tuple(values))

    def upper(self) -> Expression:
        """The text as `str.upper` gives it."""
        return self._then("upper")

    def lower(self) -> Expression:
        """The text as `str.lower` gives it."""
        return self._then("lower")

    def day(self) -> Expression:
        """The date of a datetime."""
        return self._then("day")

    def cast(self, type: Any) -> Expression:
        """The value converted to a type, or as a `Column` says. One that does not fit is a bad record."""
        column = type if isinstance(type, Column) else Column(type)
        return self if column.type is object else self._then("cast", column)

    def desc(self) -> Expression:
        """The same, sorted from high to low when it is in `group_by` or `order_by`."""
        same = self.alias(self._name)
        same._descending = True
        return same

    def alias(self, name: Name) -> Expression:
        """The same, under another name. Otherwise it has the name of its first column."""
        same = Expression(self._operator, self._operands, self._detail, name)
        same._descending = self._descending
        return same

    def sum(self) -> Aggregate:
        """A reducer: the exact sum. Text is read as a decimal. Like the other reducers it passes over None."""
        return Aggregate("sum", self, self._name)

    def mean(self) -> Aggregate:
        """A reducer: the mean, as a float, or for decimals as a Decimal."""
        return Aggregate("mean", self, self._name)

    def min(self) -> Aggregate:
        """A reducer: the least value. A column with no declared type is read as numbers if it holds nothing else."""
        return Aggregate("min", self, self._name)

    def max(self) -> Aggregate:
        """A reducer: the greatest value. A column with no declared type is read as for `min`."""
        return Aggregate("max", self, self._name)

    def count(self) -> Aggregate:
        """A reducer: how many values are not None."""
        return Aggregate("count", self, self._name)

    def running_total(self) -> Aggregate:
        """A reducer: a row for each `order_by` value of a group, with the sum up to and including it."""
        return Aggregate("running_total", self, self._name)

    def _with(self, operator: str, other: object) -> Expression:
        return Expression(
            operator, (self, other if isinstance(other, Expression) else constant(other)), None, self._name
        )

    def _then(self, operator: str, detail: Any = None) -> Expression:
        return Expression(operator, (self,), detail, self._name)


class Aggregate:
    """A native reducer that gives one value for a group. `reduce` takes one or a list."""

    def __init__(self, kind: str, operand: Expression, name: Name) -> None:
        self._kind, self._operand, self._name = kind, operand, name

    def __repr__(self) -> str:
        return f"<Aggregate {self._kind} of {self._name}>"

    def alias(self, name: str) -> Aggregate:
        """The same, under another name than its column's."""
        return Aggregate(self._kind, self._operand, name)


class First(NamedTuple):
    rows: int


Term = Name | Expression | desc
Terms = Term | list[Any] | tuple[Any, ...]


def col(name: Name) -> Expression:
    """A column, by its name or by its position from 0."""
    if not isinstance(name, str | int) or (isinstance(name, int) and name < 0):
        hint = "; a function goes in `map`" if callable(name) else ""
        raise WrongArgument(f"a column is a name, a position from 0 or an expression from col(), not {name!r}{hint}")
    return Expression("column", (), name, name)


def count() -> Aggregate:
    """A reducer: the number of rows in the group, as the column `count`."""
    return Aggregate("rows", constant(1), "count")


def first(rows: int = 1) -> First:
    """A reducer: the `values` of the group's first rows, in `order_by` order."""
    if not isinstance(rows, int) or rows < 1:
        raise JobError(f"first() takes a number of rows from 1 up, not {rows!r}")
    return First(min(rows, 1 << 62))


def constant(value: object) -> Expression:
    return Expression("constant", (), value, repr(value))


def expression_of(term: Term) -> Expression:
    if isinstance(term, desc):
        return expression_of(term.value).desc()
    return term if isinstance(term, Expression) else col(term)


def expressions_of(terms: Terms | None) -> list[Expression]:
    if terms is None:
        return []
    return [expression_of(term) for term in (terms if isinstance(terms, list | tuple) else [terms])]


def signature(expression: Expression) -> tuple[Any, ...]:
    """Gives equal results for expressions that work out the same values."""
    return expression._operator, repr(expression._detail), *map(signature, expression._operands)


def columns_in(expressions: Iterable[Expression]) -> Iterator[Name]:
    for expression in expressions:
        if expression._operator == "column":
            yield expression._detail
        yield from columns_in(expression._operands)
