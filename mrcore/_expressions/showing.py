"""Giving a stage's columns the form that their taker needs."""

from collections.abc import Collection

from mrcore._expressions.measures import ORDERED
from mrcore._expressions.operators import type_of
from mrcore._expressions.reading import as_text, assuming, found_in, leaning, ordered, presented, value
from mrcore._expressions.syntax import Expression, signature
from mrcore._formats.assumptions import MARKS, SPELLING, SPELLING_OF_MISSING
from mrcore._formats.inference import UNCLEAR_MARKS
from mrcore._formats.presentations import AS_WRITTEN, COLUMNS, PYTHON, STORED
from mrcore._native.rows.inferring import COMMA, MISSING_WORD, WORD


def shown(column: Expression, form: str, keys: Collection[object] = ()) -> Expression:
    """Text that is one of the `keys`, given by their signatures, and that prints as it came, need not be kept too."""
    if is_extreme(column):
        return column._over(lambda operands: [contending(operands[0], form)])
    if form not in (STORED, PYTHON):
        column = unmistakable(column)
    if form not in AS_WRITTEN:
        column = value(column)
        if form in (PYTHON, COLUMNS) and type_of(column).is_fraction:
            return column.cast(float)
        return column.cast(str) if form == COLUMNS and column._assumes and type_of(column).is_null else column
    if form == STORED or not (found := found_in(column)):
        return column
    if found.has_given_comma:  # The output's reader will not be told of the mark.
        return value(column)
    if not found.prints_the_same or found.signs & MISSING_WORD:
        return column
    if found.kind == "fraction" or signature(value(column)) not in keys:
        return column
    return assuming(value(column), found, SPELLING, SPELLING_OF_MISSING)


def unmistakable(column: Expression) -> Expression:
    """Gives the values of text that whoever reads the output would take for other numbers."""
    if (found := found_in(column)) is None or found.signs & WORD:
        return column
    if found.would_be_misread:
        return assuming(ordered(column), found, MARKS)
    has_marks = found.has_given_comma or found.conventions.delimiter == ";" or found.signs & (COMMA | UNCLEAR_MARKS)
    return assuming(column, found, MARKS) if has_marks else column


def is_extreme(column: Expression) -> bool:
    return column._operator == "aggregate" and column._detail.takes == ORDERED


def for_function(column: Expression) -> Expression:
    return presented(shown(column, PYTHON), PYTHON)


def contending(column: Expression, form: str) -> Expression:
    """Gives what `min` and `max` fold. They go by the values, and their result may have to be as it was written."""
    found, meant = found_in(column), leaning(column)
    by_value = found_in(meant)
    if not (found and by_value) or by_value.kind in ("text", "typed", "null"):
        return shown(value(meant), form)
    if found.prints_the_same and form in AS_WRITTEN:
        return assuming(value(meant), found, SPELLING)
    if form not in AS_WRITTEN and found.kind not in ("text", "typed"):
        return shown(column, form)
    written = shown(column, form) if form in AS_WRITTEN or found.would_be_misread else as_text(column)
    return Expression("with spelling", (value(meant), written), None, column._name)
