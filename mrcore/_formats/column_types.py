"""What is known of a column's type before its values are. Types are spelled as Arrow's format strings."""

from __future__ import annotations

from datetime import date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from mrcore._native.columns.model import NULLABLE, Field

# NumPy's own layouts. A width in bytes follows the first two.
NUMPY_TEXT, NUMPY_BYTES, NUMPY_OBJECTS = "numpy-U", "numpy-S", "numpy-O"
MAX_DIGITS = 38
SURE_FORMATS = {str: "u", bytes: "z", bool: "b", float: "g", date: "tdD"}
LIKELY_FORMATS = {int: "l", Decimal: f"d:{MAX_DIGITS},0", datetime: "tsu:"}  # Values decide range, places and zone.


class ColumnType(NamedTuple):
    """A column's name and type. Unless it `is_sure`, its values have the last word."""

    field: Field
    is_sure: bool = False
    is_untyped: bool = False  # Nothing has said what it holds, so its text may stand for numbers.
    is_opaque: bool = False  # Its values, such as lists, can be carried but have no order and no operators.

    @classmethod
    def of(cls, type: Any) -> ColumnType:
        """Gives the type of values that are converted to a Python type."""
        return cls(Field(SURE_FORMATS.get(type) or LIKELY_FORMATS.get(type, "n")), type in SURE_FORMATS)

    @classmethod
    def unknown(cls, name: str = "") -> ColumnType:
        return cls(Field("n", name), is_untyped=True)

    def named(self, name: str | int) -> ColumnType:
        """A column that is known only by its position has an empty name."""
        return self._replace(field=self.field._replace(name=name if isinstance(name, str) else ""))

    def nullable(self) -> ColumnType:
        return self._replace(field=self.field._replace(flags=self.field.flags | NULLABLE))


COUNT = ColumnType(Field("l"), True)
