"""Binding expressions to an input's columns, and giving operands the types that their operators need."""

from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import Decimal
from numbers import Complex

from mrcore._expressions import meeting, reading
from mrcore._expressions.comparisons import plain, settled
from mrcore._expressions.durations import aggregate_of_durations, in_one_unit
from mrcore._expressions.measures import NUMBERS, ORDERED, VALUES
from mrcore._expressions.operators import COMPARISONS, ORDERINGS, SIGNS, type_of
from mrcore._expressions.showing import is_extreme
from mrcore._expressions.syntax import Expression, constant, under_shift
from mrcore._formats.columns import Column, Name
from mrcore._formats.conventions import Conventions
from mrcore._formats.presentations import CSV
from mrcore._native.keys.py_keys import desc
from mrcore._native.rows.comparable import TEXT
from mrcore._tuples import NamedTuple
from mrcore.errors import JobError

TAKE_ANY_TYPE = ("presence", "is null", "shift", "aggregate", "where present")
TAKE_TEXT = ("upper", "lower", "slice", "starts_with", "contains", "natural")
# Each of these operators takes an undeclared column in its own way. Any other takes the value that was found.
READINGS = {
    **dict.fromkeys(SIGNS, reading.operand),
    "abs": reading.number,
    **dict.fromkeys(["&", "|", "~"], reading.truth),
    **dict.fromkeys(["day", "truncate"], reading.moment),
    **dict.fromkeys(TAKE_TEXT, lambda column: reading.presented(reading.as_text(column), CSV)),
    **dict.fromkeys(["cast", "shift"], lambda column: column),
}


class Binder(NamedTuple):
    column: Callable[[Name], Expression]  # It gives the bound expression for each of the input's columns.
    conventions: Conventions

    def bind(self, expression: Expression) -> Expression:
        return self._typed(with_values(self._with_columns(expression)))

    def condition(self, expression: Expression) -> Expression:
        return self._typed(reading.truth(with_values(self._with_columns(expression))))

    def _with_columns(self, expression: Expression) -> Expression:
        if expression._operator != "column":
            return expression._over(lambda operands: map(self._with_columns, operands))
        column = self.column(expression._detail).alias(expression._name)
        column._descending, column._has_nulls_last = expression._descending, expression._has_nulls_last
        return column

    def _typed(self, expression: Expression) -> Expression:
        if expression._type:
            return expression
        for operand in expression._operands if expression._operator not in TAKE_ANY_TYPE else ():
            refuse_opaque(operand)
        if expression._operator in (*COMPARISONS, "in"):
            expression = settled(expression, self.conventions)
        expression = with_operands_read(expression._over(lambda operands: map(self._typed, operands)))
        expression._type = type_of(expression)
        return expression


def with_values(expression: Expression) -> Expression:
    """Has each operator read the undeclared columns among its operands, which are text until then."""
    if expression._type or not expression._operands:
        return expression
    operator, operands = expression._operator, list(map(with_values, expression._operands))
    if operator == "aggregate":
        return aggregate_of(expression, operands[0])
    operands = [by_value(operand) if is_extreme(operand) else operand for operand in operands]
    if operator == "by value":
        return reading.leaning(operands[0]).alias(expression._name)
    if operator == "spelling":
        return meeting.spelling(operands[0]).alias(expression._name)
    if operator == "in" and reading.found_in(operands[0]):
        subject, *members = meeting.compared([*operands, *map(plain, map(constant, expression._detail))], False)
        return subject._then("in", tuple(member._detail for member in members)).alias(expression._name)
    if operator in COMPARISONS and any(map(reading.found_in, operands)):
        operands = meeting.compared(list(map(plain, operands)), operator in ORDERINGS)
    elif operator == "fill null":
        operands = meeting.filling(*operands)
    elif operator == "cast" and expression._detail.type is str:
        operands = [reading.presented(operands[0], CSV)]
    else:
        operands = list(map(READINGS.get(operator, reading.value), operands))
    return expression._over(lambda _: in_one_unit(operands) if operator in (*SIGNS, "fill null") else operands)


def aggregate_of(aggregate: Expression, column: Expression) -> Expression:
    """How `min` and `max` read their column is left until it is known what takes their result."""
    takes = aggregate._detail.takes
    if takes == NUMBERS:
        return aggregate_of_durations(aggregate._over(lambda _: [reading.number(column)]))
    if takes == VALUES:
        column = meeting.distinct(column) if aggregate._detail.is_ranked else reading.value(column)
    elif takes != ORDERED and reading.found_in(column):
        column = Expression("where present", (reading.value(column), column), None, column._name)
    return aggregate._over(lambda _: [column])


def by_value(extreme: Expression) -> Expression:
    return extreme._over(lambda operands: map(reading.ordered, operands))


def refuse_opaque(operand: Expression) -> None:
    """Refuses a key or an operand that has no order, such as a list."""
    if (type := type_of(operand)).is_opaque:
        from mrcore._formats.batches.types import unsupported

        raise unsupported(type.field._replace(name=str(operand._name)), " for a key or an expression")


def with_operands_read(expression: Expression) -> Expression:
    operator, operands = expression._operator, expression._operands
    if operator in SIGNS:
        if len({type_of(operand).seconds_each for operand in operands} - {0}) > 1:
            raise JobError(f"{operands[0]._name} and {operands[1]._name} count time in different units; convert one")
        if operator == "*":
            operands = tuple(operand.cast(float) if is_rounded(operand) else operand for operand in operands)
        return expression._over(lambda _: (read_as(Complex, operand) for operand in operands))
    if operator == "abs":
        return expression._over(lambda _: [read_as(Complex, operands[0])])
    if operator == "truncate":
        expression = expression._over(lambda _: [read_as(datetime, operands[0])])
        code, _, zone = type_of(operands[0]).values.format.partition(":")
        expression._detail = expression._detail[0], zone if code.startswith("ts") else None
    elif operator == "fill null":
        return expression._over(lambda _: alike(*operands))
    return expression


def is_rounded(operand: Expression) -> bool:
    """A mean of decimals has been rounded to 28 digits, so a product with it would overflow and yet not be exact."""
    if operand._operator == "aggregate":
        return operand._detail.kind == "mean" and type_of(operand).number_kind == "decimal"
    return operand._operator in ("+", "-", "abs") and any(map(is_rounded, operand._operands))


def may_be_text(operand: Expression) -> bool:
    return type_of(operand).family == TEXT or type_of(operand).is_untyped


def read_as(type: type, operand: Expression) -> Expression:
    return under_shift(operand, "cast", Column(type)) if may_be_text(operand) else operand


def alike(operand: Expression, filler: Expression) -> list[Expression]:
    """A number that fills a column is of the column's kind."""
    pair = [operand, filler]
    first, second = map(type_of, pair)
    if "n" not in (first.field.format, second.field.format) and (first.family == TEXT) != (second.family == TEXT):
        raise JobError(f"fill_null: of {operand._name} and {filler._name}, one is text and the other is not")
    if second.counts_time and second.seconds_each != first.seconds_each:
        raise JobError(f"fill_null: {operand._name} and {filler._name} count time in different units; convert one")
    if filler._operator == "constant" and isinstance(value := filler._detail, int | float):
        if first.number_kind == "float":
            pair[1] = constant(float(value))
        elif isinstance(value, float) and first.number_kind == "decimal":
            pair[1] = constant(Decimal(str(value)))
    return pair


def as_key(value: Expression, is_grouped: bool = False) -> Expression:
    """Gives the expression whose encoding orders the values and, if rows are grouped by it, tells them apart."""
    refuse_opaque(key := meeting.distinct(value) if is_grouped else reading.ordered(value))
    if (type := type_of(key)).has_own_order:
        key = key._then("category place", type.field)
    elif type.is_json and is_grouped:
        key = key._then("bools apart")
    # A natural key has one field for each column. There None is written as it is when it descends, which sorts last.
    return key._with("fill null", desc(None)) if is_grouped and moves_nulls(value) else key


def order_keys(order_by: Sequence[Expression]) -> list[Expression]:
    """Gives the key fields that put rows in this order."""
    keys = []
    for value in order_by:
        key = as_key(value)
        keys += [key.is_null(), key] if moves_nulls(value) else [key]
    return keys


def moves_nulls(value: Expression) -> bool:
    return value._has_nulls_last and not value._descending


def value_in(key: Expression) -> Expression:
    """Gives the value that a key field holds. A bool is never taken from a key, so setting bools apart loses none."""
    return key._operands[0] if key._operator == "bools apart" else key
