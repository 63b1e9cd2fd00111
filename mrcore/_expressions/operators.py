"""Every operator's native node and type. A new one is an entry here, a native class and a method of Expression."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from importlib import import_module
from math import isfinite
from numbers import Real
from typing import Any

from mrcore._expressions.measures import places_in
from mrcore._expressions.syntax import Expression
from mrcore._formats.base import Schema
from mrcore._formats.columns import Column
from mrcore._formats.conventions import Conventions
from mrcore._formats.data_types import NULL, UNIT_SECONDS, DataType
from mrcore._formats.inference import Found
from mrcore._native.columns.model import Field
from mrcore._native.rows.casing import ChangeCase
from mrcore._native.rows.casting import Cast
from mrcore._native.rows.clocks import ClockSeconds
from mrcore._native.rows.comparable import DATES, DATETIMES, ZONED_DATETIMES
from mrcore._native.rows.expressions import BoolsApart, Constant, Day, IsNull, Logic, Node, Presence, value_of
from mrcore._native.rows.inferring import Inferred
from mrcore._tuples import NamedTuple
from mrcore.errors import BadRecord, JobError

SIGNS = ("+", "-", "*", "/", "//", "%")
ORDERINGS = ("<", "<=", ">", ">=")
COMPARISONS = ("==", "!=", *ORDERINGS)
LOOSE_TYPES = {"bool": bool, "fraction": Real, "float": float, "date": date, "datetime": datetime}


class Site(NamedTuple):
    """One use of an operator in a task."""

    label: str
    operands: list[Node]
    detail: Any
    schema: Schema
    input_number: int
    constants: list[Any]  # These are the values of the operands that are constants.
    is_mixed: bool  # An operand is declared to hold numbers and text, which are then simply unequal.


class Operator(NamedTuple):
    node: Callable[[Site], Node]
    type: Callable[[Expression], DataType]
    is_condition: bool = False  # It gives only True and False.


def always(type: Any) -> Callable[[Expression], DataType]:
    return lambda _: DataType.of(type)


def logic(table: int) -> Operator:
    """Bit 2 * left + right of the table is the result. One operand stands for both."""
    return Operator(lambda at: Logic(at.label, table, at.operands[0], at.operands[-1]), always(bool), True)


def comparison(sign: str) -> Operator:
    node = lazily("rows.comparing", "Comparison", lambda at: [sign, *at.operands, at.is_mixed, reading_times(at)])
    return Operator(node, always(bool), True)


def membership(at: Site) -> list[Any]:
    return [at.operands[0], at.detail, at.is_mixed, reading_times(at)]


def reading_times(at: Site) -> Callable[[Node], Node]:
    return partial(as_datetime, conventions=at.schema.conventions)


def as_datetime(operand: Node, conventions: Conventions) -> Node:
    if isinstance(operand, Constant):
        return Constant(operand.label, datetime_of(value_of(operand), conventions))
    return Cast(operand.label, operand, Column(datetime), conventions)


def datetime_of(value: object, conventions: Conventions) -> Any:
    """Reads a constant of the job's, for which the input's --date-format does not hold."""
    own = Conventions(date_order=conventions.date_order, time_zone=conventions.time_zone)
    try:
        return value_of(Cast("in a comparison", Constant("", value), Column(datetime, required=True), own))
    except BadRecord as fault:
        spellings = "2024-01-31, 2024-01-31 09:30 or 2024-01-31 09:30+01:00"
        raise JobError(f"{fault.cause.partition(';')[0]}; write it as {spellings}") from None


def lazily(module: str, name: str, arguments: Callable[[Site], Sequence[Any]]) -> Callable[[Site], Node]:
    """Imports the node's class only when a job has it, since each extension adds to the time that a run takes."""
    return lambda at: getattr(import_module(f"mrcore._native.{module}"), name)(at.label, *arguments(at))


def arithmetic(sign: str) -> Operator:
    return Operator(
        lazily("rows.calculating", "Arithmetic", lambda at: [sign, *at.operands, next(iter(at.constants), None)]),
        calculated_type,
    )


def calculated_type(expression: Expression) -> DataType:
    sign, operands = expression._operator, expression._operands
    left, right = types = list(map(type_of, operands))
    if sign == "-" and (elapsed := elapsed_type(left, right)):
        return elapsed
    are_counted = left.counts_time and right.counts_time and left.seconds_each == right.seconds_each
    if sign in ("+", "-") and are_counted and (counted := counted_type(sign, left, right)):
        return counted
    typed_floats = [one._detail for one in operands if one._operator == "constant" and isinstance(one._detail, float)]
    floats = sum(type.is_exact and type.number_kind == "float" for type in types)
    if sign == "/" or floats > len(typed_floats):
        return DataType.of(float)
    kinds = {left.number_kind, right.number_kind}
    if not (left.is_exact and right.is_exact) or None in kinds:
        return DataType.of(int)._replace(is_exact=False)
    if "decimal" not in kinds or not all(map(isfinite, typed_floats)):
        return DataType.of(float if floats else int)
    places = [left.places, right.places, *(places_in(Decimal(repr(number))) for number in typed_floats)]
    return DataType.decimal({"*": sum(places), "//": 0}.get(sign, max(places)))


def counted_type(sign: str, left: DataType, right: DataType) -> DataType | None:
    """Gives the type of a sum or a difference of durations and times of day, which count in one unit."""
    formats = left.values.format, right.values.format
    times = [format for format in formats if format.startswith("tt")]
    if not times or (len(times) == 2 and sign == "-"):
        return DataType(Field(f"tD{formats[0][2]}"), True)
    return DataType(Field(times[0]), True) if len(times) == 1 else None


def elapsed_type(later: DataType, earlier: DataType) -> DataType | None:
    """Gives the type of one time less another, or None if these are not known to be times."""
    families = {later.family, earlier.family}
    if families == {DATES}:
        return DataType.of(int)._replace(elapsed=86400)
    if not families <= {DATETIMES, ZONED_DATETIMES}:
        return None
    places = max(places_in(UNIT_SECONDS[type.values.format[2]]) for type in (later, earlier))
    return DataType.decimal(places)._replace(is_exact=later.is_exact and earlier.is_exact, elapsed=1)


def absolute_type(expression: Expression) -> DataType:
    operand = type_of(expression._operands[0])
    if not (operand.is_exact and operand.number_kind):
        return DataType.of(int)._replace(is_exact=False, elapsed=operand.elapsed)
    field = DataType.of(float if operand.number_kind == "float" else int).field
    if operand.counts_time or operand.values.format == "L" or operand.number_kind == "decimal":
        field = Field(operand.values.format)
    return DataType(field, True, elapsed=operand.elapsed, is_fraction=operand.is_fraction)


def constant_type(constant: Expression) -> DataType:
    value = constant._detail
    if isinstance(value, Decimal) and value.is_finite():
        return DataType.decimal(places_in(value))
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return DataType.decimal(0)
    return NULL if value is None else DataType.of(type(value))


def cast_type(cast: Expression) -> DataType:
    column, operand = cast._detail, type_of(cast._operands[0])
    if column.type is Decimal and operand.is_exact and operand.number_kind in ("int", "decimal"):
        return DataType.decimal(max(operand.places, column.places or 0))._replace(is_exact=column.default is None)
    return DataType.of(column.type)


def filled_type(expression: Expression) -> DataType:
    from mrcore._formats.unifying import unify

    operand, filler = (type_of(one) for one in expression._operands)
    if operand.counts_time:  # The filler is a count of the same unit.
        return DataType(Field(operand.values.format), operand.is_exact)
    both = unify(operand._replace(field=operand.values), filler._replace(field=filler.values))
    is_exact, is_fraction = (
        both.is_exact and not operand.is_opaque,
        operand.is_fraction and both.number_kind == "decimal",
    )
    return DataType(Field(both.field.format), is_exact, elapsed=operand.elapsed, is_fraction=is_fraction)


def truncated_type(expression: Expression) -> DataType:
    operand = type_of(expression._operands[0])
    return DataType(Field(operand.values.format), operand.is_exact)


def truncation(at: Site) -> list[Any]:
    from mrcore._formats.zones import zone_named

    unit, zone = at.detail[0], at.detail[1] or at.schema.conventions.time_zone
    return [at.operands[0], unit, *(zone_named(zone, is_local) if zone else None for is_local in (True, False))]


def in_window(at: Site) -> Node:
    raise AssertionError("A reducer works these out before its expressions.")


def resolved(at: Site) -> Node:
    raise AssertionError("Binding replaces this operator.")


def read(at: Site) -> Node:
    """Reads undeclared text as the type that was found for it."""
    found, settled = at.detail, at.detail.conventions
    if not found.is_loose:
        return in_zone(inferred(at.label, at.operands[0], found, at.schema), found)
    own = conventions_in(at.schema, found)._replace(
        decimal_mark=settled.decimal_mark, date_order=settled.date_order, date_format=settled.date_format
    )
    remedy = f", or take it as text with --type {found.column[1]}:text"
    if found.kind == "time":
        return ClockSeconds(at.label, at.operands[0], own, remedy)
    return Cast(at.label, at.operands[0], Column(LOOSE_TYPES[found.kind]), own, at.schema.is_delimited, remedy)


def inferred(label: str, text: Node, found: Found, schema: Schema, objection: Any = None) -> Inferred:
    is_delimited = not (schema.has_typed_text and found.takes_words)  # A folder's name is, even above JSON.
    return found.node(label, text, conventions_in(schema, found), is_delimited, objection)


def conventions_in(schema: Schema, found: Found) -> Conventions:
    """Only in its own file is it known just how a value was written."""
    return schema.conventions if schema.is_delimited or schema.has_typed_text else found.conventions


def in_zone(node: Node, found: Found) -> Node:
    is_local = found.kind == "datetime" and found.conventions.time_zone
    return Cast(node.label, node, Column(datetime), found.conventions) if is_local else node


def converted(at: Site) -> Node:
    """Gives a file's values the type that the column has among all the files."""
    (type, column, remedy), [operand], schema = at.detail, at.operands, at.schema

    def cast(column: Column) -> Node:
        return Cast(at.label, operand, column, schema.conventions, schema.is_delimited, remedy)

    if column:
        return cast(column)
    if type.is_opaque or not (schema.is_text or schema.has_typed_text or isinstance(operand, Constant)):
        return operand
    from mrcore._native.rows.respelling import ClockCount, Narrowed, UuidBytes, WholeDay

    mend = f"; correct it{remedy}"
    if type.is_uuid:
        return UuidBytes(at.label, operand, schema.conventions, f"is not a UUID{mend}")
    if type.family == DATES:
        return WholeDay(at.label, cast(Column(datetime)), f"has a time of day{mend}")
    if type.number_kind == "float":
        return Narrowed(at.label, cast(Column(float)), f"has more digits than a float of 32 bits{mend}")
    problem = f"is not a time of day in whole units of {type.seconds_each:f} s{mend}"
    return ClockCount(at.label, operand, schema.conventions, problem, int(type.seconds_each * 10**9))


def presented_type(presented: Expression) -> DataType:
    return DataType.of(str) if presented._detail.as_text else DataType.unknown()


def category_place(at: Site) -> Node:
    from mrcore._formats.batches.packed_values import ordered_categories
    from mrcore._native.columns.category_places import CategoryPlace

    return CategoryPlace(at.label, at.operands[0], ordered_categories(at.detail))


OPERATORS = {
    "constant": Operator(lambda at: Constant(repr(at.detail), at.detail), constant_type),
    "cast": Operator(
        lambda at: Cast(at.label, at.operands[0], at.detail, at.schema.conventions, at.schema.is_delimited),
        cast_type,
    ),
    "upper": Operator(lambda at: ChangeCase(at.label, at.operands[0], True), always(str)),
    "lower": Operator(lambda at: ChangeCase(at.label, at.operands[0], False), always(str)),
    "day": Operator(lambda at: Day(at.label, at.operands[0]), always(date)),
    "presence": Operator(lambda at: Presence(at.label, at.operands[0]), always(int)),
    "read": Operator(read, lambda read: read._detail.value_type),
    **dict.fromkeys(["by value", "spelling"], Operator(resolved, lambda key: type_of(key._operands[0]))),
    "with spelling": Operator(
        lazily("rows.spelled_extremes", "WithSpelling", lambda at: at.operands), lambda both: type_of(both._operands[1])
    ),
    "presented": Operator(lazily("rows.presenting", "Presented", lambda at: [*at.operands, at.detail]), presented_type),
    "is empty": Operator(lazily("rows.sort_keys", "IsEmpty", lambda at: at.operands), always(bool), True),
    "natural": Operator(lazily("rows.sort_keys", "NaturalKey", lambda at: at.operands), always(object)),
    "without line end": Operator(lazily("rows.sort_keys", "WithoutLineEnd", lambda at: at.operands), always(bytes)),
    "input place": Operator(lazily("rows.sort_keys", "InputPlace", lambda at: [at.input_number]), always(int)),
    "shuffled": Operator(lazily("rows.shuffling", "ShuffleKey", lambda at: [at.detail, at.input_number]), always(int)),
    "category place": Operator(category_place, always(int)),
    **{sign: arithmetic(sign) for sign in SIGNS},
    "abs": Operator(lazily("rows.calculating", "Absolute", lambda at: at.operands), absolute_type),
    "converted": Operator(converted, lambda converted: converted._detail.type),
    "narrowed": Operator(lazily("rows.respelling", "Narrowed", lambda at: at.operands), always(float)),
    "uuid": Operator(
        lazily("rows.respelling", "UuidBytes", lambda at: [*at.operands, Conventions(), None]), always(object)
    ),
    "without .0": Operator(lazily("rows.respelling", "WithoutPointZero", lambda at: at.operands), always(str)),
    "in unit": Operator(
        lazily("rows.calculating", "InUnit", lambda at: [*at.operands, at.detail[1]]),
        lambda counted: DataType(Field(counted._detail[0]), True),
    ),
    "is null": Operator(lambda at: IsNull(at.label, at.operands[0]), always(bool), True),
    "fill null": Operator(lazily("rows.calculating", "FillNull", lambda at: at.operands), filled_type),
    "truncate": Operator(lazily("rows.truncating", "Truncate", truncation), truncated_type),
    "slice": Operator(lazily("rows.text_parts", "Slice", lambda at: [*at.operands, *at.detail]), always(str)),
    "starts_with": Operator(lazily("rows.text_parts", "Search", lambda at: [*at.operands, at.detail, 1]), always(bool)),
    "contains": Operator(lazily("rows.text_parts", "Search", lambda at: [*at.operands, at.detail, 0]), always(bool)),
    "row number": Operator(in_window, always(int)),
    "rank": Operator(in_window, always(int)),
    "session": Operator(in_window, always(int)),
    "aggregate": Operator(in_window, lambda aggregate: aggregate._detail.type(type_of(aggregate._operands[0]))),
    "where present": Operator(
        lazily("rows.ends", "WherePresent", lambda at: at.operands), lambda both: type_of(both._operands[1])
    ),
    "with order": Operator(
        lazily("rows.ends", "WithOrder", lambda at: [at.operands[0], at.operands[1:], at.detail]), always(bytes)
    ),
    "shift": Operator(in_window, lambda shift: type_of(shift._operands[0]).nullable()),
    "in": Operator(lazily("rows.comparing", "Membership", membership), always(bool), True),
    "seconds": Operator(lazily("rows.comparing", "Seconds", lambda at: [*at.operands, at.detail]), always(Decimal)),
    "bools apart": Operator(lambda at: BoolsApart(at.label, at.operands[0]), always(object)),
    **{sign: logic(table) for sign, table in {"&": 0b1000, "|": 0b1110, "~": 0b0001, "truth": 0b1000}.items()},
    **{sign: comparison(sign) for sign in COMPARISONS},
}


def type_of(expression: Expression) -> DataType:
    """Gives the type of an expression whose columns are bound."""
    return expression._type or OPERATORS[expression._operator].type(expression)


def column_of(expression: Expression) -> DataType:
    return type_of(expression).named(expression._name)
