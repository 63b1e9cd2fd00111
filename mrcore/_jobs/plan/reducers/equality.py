"""How a diff tells whether two columns have the same value, whatever their formats."""

import json
from collections.abc import Callable
from datetime import date, datetime, time
from functools import partial
from typing import Any

from mrcore._expressions.lengths import TIME_FAMILIES
from mrcore._expressions.meeting import MATCH, equated, meet
from mrcore._expressions.operators import type_of
from mrcore._expressions.reading import as_text, found_in, presented, value
from mrcore._expressions.syntax import Expression
from mrcore._formats.columns import Name
from mrcore._formats.data_types import DataType
from mrcore._formats.presentations import CSV
from mrcore._jobs.plan.reducers.matching import alike
from mrcore._native.rows import comparable
from mrcore._tuples import NamedTuple
from mrcore.errors import InputError


def same_objects(old: Any, new: Any, same_text: Callable[[Any, str], bool] = lambda *_: False) -> bool:
    """Compares values such as lists, in which NaN equals NaN and true is not 1, as they are in a column."""
    if isinstance(old, str) != isinstance(new, str):
        return same_text(new, old) if isinstance(old, str) else same_text(old, new)
    if isinstance(old, dict) != isinstance(new, dict):
        old, new = as_object(old), as_object(new)
    if isinstance(old, dict) and isinstance(new, dict):
        return all(same_objects(old.get(key), new.get(key), same_text) for key in old.keys() | new.keys())
    if isinstance(old, list | tuple) and isinstance(new, list | tuple):
        return len(old) == len(new) and all(same_objects(*pair, same_text) for pair in zip(old, new, strict=True))
    if isinstance(old, bool) != isinstance(new, bool):
        return False
    return bool(old == new or (old != old and new != new) or new in comparable.spellings_of(old))


def as_object(value: Any) -> Any:
    """A map comes as a list of pairs, and JSON may have it as an object."""
    is_map = isinstance(value, list) and all(isinstance(item, tuple) and len(item) == 2 for item in value)
    return {str(key): item for key, item in value} if is_map else value


def same_as_written(old: Any, new: Any) -> bool:
    """One of the two is from a text file, which has only text for such values as bytes and lists."""
    return same_objects(old, new, is_spelled)


def is_spelled(given: Any, text: str) -> bool:
    try:
        if isinstance(given, dict | list | tuple):
            return same_as_written(given, json.loads(text))
        if isinstance(given, date | time):
            return bool(type(given).fromisoformat(text) == given)
    except (ValueError, RecursionError):
        return False
    if isinstance(given, bytes):
        return text.lower() == given.hex() or text.encode(errors="replace") == given
    return not isinstance(given, int | float | None) and str(given) == text


class Comparison(NamedTuple):
    """Two values, which are equal if their cells are. Each is None if its side lacks the column."""

    old: Expression | None
    new: Expression | None
    same_objects: Callable[[Any, Any], bool] = same_objects  # It compares the cells that no key could.

    @classmethod
    def of(cls, old: Expression | None, new: Expression | None) -> "Comparison":
        if old is None or new is None:
            return cls(None if old is None else value(old), None if new is None else value(new))
        is_text_file = any(found_in(column) or type_of(column).is_json for column in (old, new))
        if is_text_file:
            old, new = presented(old, CSV), presented(new, CSV)
        types = [type_of(old), type_of(new)]
        if is_text_file and any(map(has_own_spelling, types)):
            return cls(as_text(old) if found_in(old) else old, as_text(new) if found_in(new) else new, same_as_written)
        if any(type.is_opaque for type in types):
            return cls(old, new)
        pair = equated(meet([old, new], MATCH))
        families = {comparable.TEXT if type_of(column).is_json else type_of(column).family for column in pair}
        is_open = families <= set(TIME_FAMILIES[1:]) and not all(type_of(column).is_exact for column in pair)
        if is_open or (len(families) == 2 and families <= {comparable.TEXT, *TIME_FAMILIES}):
            pair = [column.cast(datetime) for column in pair]  # A zone that the user names is then given to both.
        ours, theirs = alike(pair, "columns")
        return cls(ours, theirs, partial(same_in_column, old._name))


def has_own_spelling(type: DataType) -> bool:
    """Tells whether a text file holds its values in a form that no cast reads."""
    return type.is_opaque or type.family == comparable.BYTES or type.field.extension == "arrow.json"


def same_in_column(name: Name, old: Any, new: Any) -> bool:
    if isinstance(old, datetime) and isinstance(new, datetime) and bool(old.tzinfo) != bool(new.tzinfo):
        cause = f"column {name}: one side's times have a time zone, and the other's have none"
        raise InputError(f"{cause}; say which zone those are in with --time-zone")
    return same_objects(old, new)
