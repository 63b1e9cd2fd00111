"""Passing over the files and row groups in which no row can meet a scan's conditions.

The conditions are rewritten as a test of a folder's names and of each column's least and greatest value. The scan's own
nodes work that out, so the two cannot disagree about a comparison.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from functools import reduce
from typing import Any

from mrcore._expressions.nodes import NodeBuilder
from mrcore._expressions.operators import type_of
from mrcore._expressions.syntax import Expression, columns_in, constant
from mrcore._formats.base import Schema, Split
from mrcore._formats.columns import Name
from mrcore._native.rows.comparable import family_of
from mrcore._native.rows.py_rows import NumberedRecords, ObjectSource, SourceRecords
from mrcore._tuples import NamedTuple
from mrcore.errors import BadRecord

LEAST, GREATEST = 0, 1
# A row can meet each of these comparisons with a constant only if these ends of its column meet these.
ENDS = {
    "<": [(LEAST, "<")],
    "<=": [(LEAST, "<=")],
    ">": [(GREATEST, ">")],
    ">=": [(GREATEST, ">=")],
    "==": [(LEAST, "<="), (GREATEST, ">=")],
}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "=="}
MOST_MEMBERS = 100  # A longer `is_in` is tested by its own least and greatest.


class End(NamedTuple):
    """Names a column's least or greatest value, which is None if it is not known."""

    column: Name
    side: int


class Skipping(NamedTuple):
    conditions: Sequence[Expression]

    def excludes(self, schema: Schema) -> bool:
        """Tells whether the names of a file's folders rule out all its rows."""
        test = self._test(schema, ())
        return test is not None and not verdicts(test, schema, [], [()])[0]

    def narrowed(self, split: Split) -> Iterable[Split]:
        """Gives the stretches of a split of row groups that must be read."""
        from mrcore._formats.parquet.row_groups import RowGroups

        if isinstance(split, RowGroups):
            test = self._test(split.schema, split.paths.keys() - split.schema.columns.keys())
            names: Sequence[Any] = [] if test is None else columns_in([test])
            if test is not None and (ends := [name for name in names if isinstance(name, End)]):
                groups = split.extremes({end.column for end in ends})
                rows = [tuple(extremes[end.column][end.side] for end in ends) for _, extremes in groups]
                return split.only([count for count, _ in groups], verdicts(test, split.schema, ends, rows))
        return [split]

    def _test(self, schema: Schema, measured: Collection[Name]) -> Expression | None:
        return all_of([relaxed(condition, schema.constants, measured) for condition in self.conditions])


def relaxed(condition: Expression, constants: Collection[Name], measured: Collection[Name]) -> Expression | None:
    """Gives a test that holds wherever some row meets the condition, or None if any rows may."""
    operator, operands = condition._operator, condition._operands
    if (names := columns_in([condition])) and all(name in constants for name in names):
        return condition._then("truth")
    if operator in ("&", "|", "truth"):
        tests = [relaxed(operand, constants, measured) for operand in operands]
        return any_of(tests) if operator == "|" else all_of(tests)
    if operator == "in" and (members := condition._detail) and all(is_bounded(operands[0], one) for one in members):
        if len(members) <= MOST_MEMBERS:
            return any_of([reaching(operands[0], "==", member, measured) for member in members])
        if len(set(map(type, members))) == 1 and all(member == member for member in members):
            ends = (">=", min(members)), ("<=", max(members))
            return all_of([reaching(operands[0], *end, measured) for end in ends])
    if operator in ENDS and operands[0]._operator == "constant":
        operator, operands = MIRRORED[operator], operands[::-1]
    if operator in ENDS and operands[1]._operator == "constant" and is_bounded(operands[0], operands[1]._detail):
        return reaching(operands[0], operator, operands[1]._detail, measured)
    return None


def is_bounded(column: Expression, value: object) -> bool:
    """Tells whether this is a column as it is stored, whose order decides its comparison with the value."""
    return column._operator == "column" and value is not None and type_of(column).family == family_of(value)


def reaching(column: Expression, sign: str, value: object, measured: Collection[Name]) -> Expression | None:
    if column._detail not in measured:
        return None
    tests = []
    for side, own in ENDS[sign]:
        end = Expression("column", (), End(column._detail, side), column._name)
        tests.append(any_of([end._then("is null"), Expression(own, (end, constant(value)), None, column._name)]))
    return all_of(tests)


def all_of(tests: Sequence[Expression | None]) -> Expression | None:
    known = [test for test in tests if test is not None]
    return reduce(Expression.__and__, known) if known else None


def any_of(tests: Sequence[Expression | None]) -> Expression | None:
    known = [test for test in tests if test is not None]
    return reduce(Expression.__or__, known) if len(known) == len(tests) else None


def verdicts(test: Expression, schema: Schema, ends: Sequence[Any], rows: Sequence[tuple[Any, ...]]) -> list[bool]:
    """A fault, such as a folder's name that is not of its declared type, is left for the scan to report."""
    picks = [(None, place, False) for place in range(len(ends))]
    try:
        source = ObjectSource(NumberedRecords(rows, 1), None, picks, 0)
        return list(SourceRecords(source, [NodeBuilder(schema, ends).build(test)], None, False))
    except BadRecord:
        return [True] * len(rows)
