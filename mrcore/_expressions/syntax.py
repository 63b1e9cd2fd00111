"""Native expressions and reducers, as users write them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Self

from mrcore._expressions.lengths import Length
from mrcore._expressions.measures import WRITTEN, Frame, Measure
from mrcore._formats.columns import Column, Name, PassThroughColumns
from mrcore._formats.data_types import DataType
from mrcore._native.keys.py_keys import desc
from mrcore._tuples import NamedTuple
from mrcore.errors import JobError, WrongArgument, printable

TIME_UNITS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")
FARTHEST = 1 << 40  # No text has this many characters.
LONGEST_SHIFT = 100_000  # A window holds about twice this many rows.
WINDOW_OPERATORS = ("row number", "rank", "shift", "session", "aggregate")


class Expression:
    """A value worked out natively for each row. Start from `col`.

    Compare with `== != < <= > >=`, and join conditions with `& | ~`. None counts as false and equals only itself.
    A float means the decimal that it spells, text beside a date or a time is read as one, and a timedelta goes with a
    duration or with one time less another. Types that cannot be compared are an error.

    Calculate with `+ - * / // %` and `abs`. Ints and decimals are exact, `/` gives a float, and `//` rounds down. Text
    is read as a decimal. One date less another gives days, and one time less another seconds. None gives None. A zero
    divisor, or a result of more than 38 digits, is a bad record.
    """

    _signature: tuple[Any, ...] | None = None
    _type: DataType | None = None  # It is set in the copies that are bound to an input.
    _assumes: frozenset[tuple[Any, str]] = frozenset()  # It is right only if these guesses are: see assumptions.py.

    def __init__(self, operator: str, operands: tuple[Expression, ...], detail: Any, name: Name) -> None:
        self._operator, self._operands, self._detail, self._name = operator, operands, detail, name
        self._descending: bool = len(operands) == 1 and operands[0]._descending
        self._has_nulls_last: bool = len(operands) == 1 and operands[0]._has_nulls_last
        self._is_aliased: bool = bool(operands) and operands[0]._is_aliased and is_windowed(operands[0])

    def __repr__(self) -> str:
        return printable(f"<Expression {self._name}>")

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

    def __add__(self, other: object) -> Expression:
        return self._calculate("+", other)

    def __radd__(self, other: object) -> Expression:
        return self._calculate("+", other, is_reversed=True)

    def __sub__(self, other: object) -> Expression:
        return self._calculate("-", other)

    def __rsub__(self, other: object) -> Expression:
        return self._calculate("-", other, is_reversed=True)

    def __mul__(self, other: object) -> Expression:
        return self._calculate("*", other)

    def __rmul__(self, other: object) -> Expression:
        return self._calculate("*", other, is_reversed=True)

    def __truediv__(self, other: object) -> Expression:
        return self._calculate("/", other)

    def __rtruediv__(self, other: object) -> Expression:
        return self._calculate("/", other, is_reversed=True)

    def __floordiv__(self, other: object) -> Expression:
        return self._calculate("//", other)

    def __rfloordiv__(self, other: object) -> Expression:
        return self._calculate("//", other, is_reversed=True)

    def __mod__(self, other: object) -> Expression:
        return self._calculate("%", other)

    def __rmod__(self, other: object) -> Expression:
        return self._calculate("%", other, is_reversed=True)

    def __abs__(self) -> Expression:
        return self._then("abs")

    def is_null(self) -> Expression:
        """Whether the value is None, as an empty field is, or NA in a column that is not text."""
        return self._then("is null")

    def fill_null(self, value: object) -> Expression:
        """The same, with a value or another expression in place of what `is_null`."""
        return self._with("fill null", value)

    def truncate(self, unit: str) -> Expression:
        """A date or time at the start of its year, quarter, month, week (from Monday), day, hour, minute or second."""
        if not isinstance(unit, str) or unit.lower() not in TIME_UNITS:
            raise WrongArgument(f"truncate() takes one of {', '.join(TIME_UNITS)}, and not {unit!r}")
        return self._then("truncate", (unit.lower(), None))

    def slice(self, start: int | None, stop: int | None = None) -> Expression:
        """The characters that `text[start:stop]` gives."""
        if not (isinstance(start, int | None) and isinstance(stop, int | None)):
            raise WrongArgument(f"slice() takes whole numbers or None, and not {start!r} and {stop!r}")
        ends = start or 0, FARTHEST if stop is None else stop
        return self._then("slice", tuple(max(min(end, FARTHEST), -FARTHEST) for end in ends))

    def starts_with(self, text: str) -> Expression:
        """Whether the text starts with this."""
        return self._search("starts_with", text)

    def contains(self, text: str) -> Expression:
        """Whether the text has this in it. It is plain text, and no pattern."""
        return self._search("contains", text)

    def lag(self, n: int = 1) -> Expression:
        """For `window`: the value `n` rows earlier in the group, or None. `n` is at most 100,000."""
        return self._shift("lag", n)

    def lead(self, n: int = 1) -> Expression:
        """For `window`: the value `n` rows later in the group, or None. `n` is at most 100,000."""
        return self._shift("lead", n)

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
        same = self._copy()
        same._descending = True
        return same

    def nulls_last(self) -> Expression:
        """The same, with None sorted after every value. Otherwise it is the least, and so last only with `desc`."""
        same = self._copy()
        same._has_nulls_last = True
        return same

    def alias(self, name: Name) -> Self:
        """The same, under another name. Otherwise it has the name of its first column."""
        same = self._copy()
        same._name, same._is_aliased = name, True
        return same

    def sum(self) -> Aggregate:
        """A reducer: the exact sum, for fractions a Decimal. Like the others it passes over None.

        That of a group with only None is 0, and that of an input with no rows is None.
        """
        return self._aggregate("sum")

    def mean(self) -> Aggregate:
        """A reducer: the mean, as a float, or for decimals and fractions as a Decimal."""
        return self._aggregate("mean")

    def min(self) -> Aggregate:
        """A reducer: the least value."""
        return self._aggregate("min")

    def max(self) -> Aggregate:
        """A reducer: the greatest value. As in a sort, NaN is greater than any number."""
        return self._aggregate("max")

    def count(self) -> Aggregate:
        """A reducer: how many values are not None."""
        return self._aggregate("count")

    def n_unique(self) -> Aggregate:
        """A reducer: how many different values there are, besides None."""
        return self._aggregate("n_unique")

    def median(self) -> Aggregate:
        """A reducer: the exact median, as a float, or for decimals and fractions as a Decimal."""
        return self.quantile(0.5)

    def quantile(self, q: float) -> Aggregate:
        """A reducer: as `median`, for any `q` from 0 to 1. Between two values it interpolates as NumPy does."""
        if not isinstance(q, Real | Decimal) or q != q or not 0 <= float(q) <= 1:
            raise WrongArgument(f"a quantile is a number from 0 to 1, and not {q!r}")
        return self._aggregate("quantile", float(q))

    def std(self) -> Aggregate:
        """A reducer: the standard deviation of a sample, as a float. It is None for fewer than two values."""
        return self._aggregate("std")

    def var(self) -> Aggregate:
        """A reducer: the variance of a sample, as a float. It is None for fewer than two values."""
        return self._aggregate("var")

    def first(self) -> Aggregate:
        """A reducer: the first value that is not None, by `order_by` and then by the input's order."""
        return self._aggregate("first")

    def last(self) -> Aggregate:
        """A reducer: the last value that is not None, by `order_by` and then by the input's order."""
        return self._aggregate("last")

    def running_total(self) -> Aggregate:
        """A reducer: a row for each `order_by` value of a group, with the sum up to and including it."""
        return self._aggregate("running_total")

    def running(self) -> Expression:
        """For `window`: an aggregate of the group's rows up to and including this one."""
        return self._framed("running", Frame("group", "current"))

    def rolling(self, *, rows: int | None = None, span: float | Decimal | timedelta | None = None) -> Expression:
        """For `window`: an aggregate of this row and those just before it, either `rows` in all or within a `span`.

        A span is a number, or for dates and times a timedelta. It takes the rows whose `order_by` is less than that far
        before this row's, and all that are tied with it. A median, a quantile or a distinct count cannot roll.
        """
        if (rows is None) == (span is None):
            raise WrongArgument("rolling() takes either `rows` or `span`")
        if span is not None:
            return self._framed("rolling", Frame("span", "ties", span=Length.of("span", span, may_be_zero=False)))
        if not isinstance(rows, Integral) or isinstance(rows, bool) or rows < 1:
            raise WrongArgument(f"`rows` is a whole number from 1 up, and not {rows!r}")
        return self._framed("rolling", Frame("rows", "current", min(int(rows), 1 << 62)))

    def _aggregate(self, kind: str, quantile: float | None = None) -> Aggregate:
        if is_windowed(self):
            raise JobError(f"{kind}() cannot take an aggregate or a window's column; chain another job for it")
        return Aggregate(kind, self, self._name, quantile)

    def _framed(self, method: str, frame: Frame) -> Expression:
        measures = [aggregate._detail for aggregate in aggregates_in([self])]
        if not measures or any(one.frame != Frame() or one.kind == "running_total" for one in measures):
            raise JobError(f"{method}() goes once, after an aggregate: col({self._name!r}).sum().{method}(...)")
        if any(measure.is_ranked for measure in measures):
            raise JobError(f"a median, a quantile or n_unique is of a whole group, and cannot be {method}")
        return with_aggregates(self, lambda aggregate: aggregate._in_frame(frame))

    def _in_frame(self, frame: Frame) -> Expression:
        same = self._copy()
        same._detail = self._detail._replace(frame=frame)
        return same

    def _copy(self) -> Self:
        same = object.__new__(type(self))
        vars(same).update(vars(self), _signature=None)
        return same

    def _calculate(self, sign: str, other: object, is_reversed: bool = False) -> Expression:
        if not isinstance(other, Expression | Real | Decimal | date | None):
            raise WrongArgument(f"{sign} takes numbers and expressions, and not {other!r}; a column is col(name)")
        return self._with(sign, other)._over(reversed if is_reversed else iter)

    def _search(self, operator: str, text: str) -> Expression:
        if not isinstance(text, str):
            raise WrongArgument(f"{operator}() takes a str, and not {text!r}")
        return self._then(operator, text)

    def _shift(self, name: str, rows: int) -> Expression:
        if not isinstance(rows, int) or not 0 <= rows <= LONGEST_SHIFT:
            raise WrongArgument(f"{name}() takes a number of rows from 0 to {LONGEST_SHIFT:,}, and not {rows!r}")
        if is_windowed(self):
            raise JobError(f"{name}() cannot take a window's own column; add that first, and chain another job")
        return self._then("shift", rows if name == "lead" else -rows)

    def _over(self, change: Callable[[tuple[Expression, ...]], Iterable[Expression]]) -> Expression:
        """Gives the same with other operands."""
        same = self._copy()
        same._operands, same._type = tuple(change(self._operands)), None
        return same

    def _with(self, operator: str, other: object) -> Expression:
        return Expression(
            operator, (self, other if isinstance(other, Expression) else constant(other)), None, self._name
        )

    def _then(self, operator: str, detail: Any = None) -> Expression:
        return Expression(operator, (self,), detail, self._name)


class Aggregate(Expression):
    """A native reducer that gives one value for a group. `reduce` takes one or a list, and expressions of them.

    In `window` it is the whole group's value on each row, unless it is `running` or `rolling`. If its name would clash
    with another column's, it is named like `sum_price`. If it still would, it gets `running_` or `rolling_`, and then
    a number.
    """

    def __init__(self, kind: str, operand: Expression, name: Name, quantile: float | None = None) -> None:
        super().__init__("aggregate", (operand,), Measure(kind, quantile), name)

    def __repr__(self) -> str:
        return printable(f"<Aggregate {self._detail.kind} of {self._name}>")


class First(NamedTuple):
    rows: int


Expressions = tuple[Expression, ...]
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
    """A reducer: the `values` of the group's first rows, by `order_by`, in which None is least unless `nulls_last`."""
    if not isinstance(rows, int) or rows < 1:
        raise JobError(f"first() takes a number of rows from 1 up, not {rows!r}")
    return First(min(rows, 1 << 62))


def row_number() -> Expression:
    """For `window`: the row's place in its group, from 1, as the column `row_number`."""
    return Expression("row number", (), None, "row_number")


def rank() -> Expression:
    """For `window`: the `row_number` of the group's first row with the same `order_by`, as the column `rank`."""
    return Expression("rank", (), None, "rank")


def session(*, gap: float | Decimal | timedelta) -> Expression:
    """For `window`: 1, and one more wherever `order_by` moves on by more than `gap`, as the column `session`.

    A gap is a number, or for dates and times a timedelta. A row whose `order_by` is None is a session by itself.
    """
    return Expression("session", (), Length.of("gap", gap), "session")


def is_windowed(expression: Expression) -> bool:
    """Tells whether it depends on other rows than its own."""
    return expression._operator in WINDOW_OPERATORS or any(map(is_windowed, expression._operands))


def parts_of(expression: Expression) -> Iterator[Expression]:
    yield expression
    for operand in expression._operands:
        yield from parts_of(operand)


def aggregates_in(expressions: Iterable[Expression]) -> list[Expression]:
    """Lists them, each once."""
    parts = (part for expression in expressions for part in parts_of(expression))
    return list({signature(part): part for part in parts if part._operator == "aggregate"}.values())


def with_aggregates(expression: Expression, change: Callable[[Expression], Expression]) -> Expression:
    if expression._operator == "aggregate":
        return change(expression)
    if not is_windowed(expression):
        return expression
    return expression._over(lambda operands: (with_aggregates(operand, change) for operand in operands))


def packed_row(columns: Sequence[Expression]) -> Expression:
    """Stands for these columns of a typed table, packed into one cell."""
    names = tuple(column._detail for column in columns)
    return Expression("column", (), PassThroughColumns(names, True), names[0])


def constant(value: object) -> Expression:
    return Expression("constant", (), value, repr(value))


def under_shift(expression: Expression, operator: str, detail: object = None) -> Expression:
    """Applies an operator as the input is read, where a bad value can be told by its line."""
    if expression._operator == "shift":
        return expression._over(lambda operands: [operands[0]._then(operator, detail)])
    if expression._operator == "aggregate" and expression._detail.takes == WRITTEN:
        [column] = expression._operands
        if column._operator == "where present":
            return expression._over(lambda _: [column._operands[1]._then(operator, detail)])
    return expression._then(operator, detail)


def expression_of(term: Term) -> Expression:
    if isinstance(term, desc):
        return expression_of(term.value).desc()
    return term if isinstance(term, Expression) else col(term)


def expressions_of(terms: Terms | None) -> Expressions:
    return tuple(map(expression_of, as_tuple(terms)))


def as_tuple(given: Any) -> tuple[Any, ...]:
    if given is None:
        return ()
    return tuple(given) if isinstance(given, list | tuple) else (given,)


def signature(expression: Expression) -> tuple[Any, ...]:
    """Gives equal results for expressions that work out the same values."""
    if expression._signature is None:
        expression._signature = expression._operator, repr(expression._detail), *map(signature, expression._operands)
    return expression._signature


def columns_in(expressions: Iterable[Expression]) -> list[Name]:
    """Lists the columns that they read, each once."""
    names: dict[Name, None] = {}
    for expression in expressions:
        own = [expression._detail] if expression._operator == "column" else columns_in(expression._operands)
        names.update(dict.fromkeys(own))
    return list(names)
