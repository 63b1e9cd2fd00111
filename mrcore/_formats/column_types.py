"""What is known of a column's type before its values are. Types are spelled as Arrow's format strings."""

from __future__ import annotations

from datetime import date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from mrcore._native.columns.model import Field

# NumPy's own layouts. A width in bytes follows the first two.
NUMPY_TEXT, NUMPY_BYTES, NUMPY_OBJECTS = "numpy-U", "numpy-S", "numpy-O"
ARROW_FORMATS = {NUMPY_TEXT: "u", NUMPY_BYTES: "z"}
MAX_DIGITS = 38
SURE_FORMATS = {str: "u", bytes: "z", bool: "b", float: "g", date: "tdD"}
LIKELY_FORMATS = {int: "l", Decimal: f"d:{MAX_DIGITS},0", datetime: "tsu:"}  # Values decide range, places and zone.


class ColumnType(NamedTuple):
    """A column's name and type. Unless it `is_sure`, its values have the last word."""

    field: Field
    is_sure: bool = False
    is_untyped: bool = False  # Nothing has said what it holds, so its text may stand for numbers.

    @classmethod
    def of(cls, type: Any) -> ColumnType:
        """Gives the type of values that are converted to a Python type."""
        return cls(Field(SURE_FORMATS.get(type) or LIKELY_FORMATS.get(type, "n")), type in SURE_FORMATS)

    @classmethod
    def like(cls, field: Field) -> ColumnType:
        """Gives the type of values that come as they are from a column of Arrow's or NumPy's."""
        if field.format == NUMPY_OBJECTS:
            return cls.unknown(field.name)
        return cls(field._replace(format=ARROW_FORMATS.get(field.format.partition(":")[0], field.format)), True)

    @classmethod
    def unknown(cls, name: str = "") -> ColumnType:
        return cls(Field("n", name), is_untyped=True)

    def named(self, name: str | int) -> ColumnType:
        """A column that is known only by its position has an empty name."""
        return self._replace(field=self.field._replace(name=name if isinstance(name, str) else ""))
