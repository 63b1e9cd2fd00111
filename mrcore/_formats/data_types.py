"""What is known of a column's type before its values are. Types are spelled as Arrow's format strings."""

from __future__ import annotations

from datetime import date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from mrcore._native.columns.model import NULLABLE, ORDERED, Field
from mrcore._native.rows import comparable
from mrcore._tuples import NamedTuple

if TYPE_CHECKING:
    from mrcore._formats.inference import Found

# NumPy's own layouts. A width in bytes follows the first two.
NUMPY_TEXT, NUMPY_BYTES, NUMPY_OBJECTS = "numpy-U", "numpy-S", "numpy-O"
MAX_DIGITS = 38
EXACT_FORMATS = {str: "u", bytes: "z", bool: "b", int: "l", float: "g", date: "tdD"}
OPEN_FORMATS = {Decimal: f"d:{MAX_DIGITS},0", datetime: "tsu:"}  # Their values decide their places and their zone.
KINDS_BY_FORMAT = {"b": "bool", **dict.fromkeys([*"csilCSIL", "_pli128"], "int"), **dict.fromkeys("efg", "float")}
# Each family is found by the start of a format.
FAMILIES = {
    **dict.fromkeys([*"bcsilCSILefgd", "_p"], comparable.NUMBERS),
    **dict.fromkeys(["u", "U", "vu"], comparable.TEXT),
    **dict.fromkeys(["z", "Z", "vz", "w"], comparable.BYTES),
    "td": comparable.DATES,
    "tD": comparable.DURATIONS,
    "tt": comparable.TIMES_OF_DAY,
}
UNIT_SECONDS = {"s": Decimal(1), "m": Decimal("1E-3"), "u": Decimal("1E-6"), "n": Decimal("1E-9")}


class DataType(NamedTuple):
    """A column's name and type. Unless it `is_exact`, its values have the last word."""

    field: Field
    is_exact: bool = False
    is_untyped: bool = False  # It holds Python's objects, and nothing has said which.
    is_opaque: bool = False  # Its values, such as lists, can pass through but have no order and no operators.
    elapsed: int = 0  # If it is one time less another, this many seconds are in its unit.
    found: Found | None = None  # It holds a file's undeclared values as they were written, which stand for this.
    is_fraction: bool = False  # Its decimals are short enough to be given to Python and to Arrow as floats.
    is_verbatim: bool = False  # Its bytes are a text file's, and are written as they came.

    @property
    def values(self) -> Field:
        """The type of its values, whether or not a dictionary holds them."""
        return self.field.dictionary or self.field

    @property
    def family(self) -> str | None:
        """What it can be compared with, as comparable.py names that."""
        code, _, zone = self.values.format.partition(":")
        if code.startswith("ts"):
            return comparable.ZONED_DATETIMES if zone else comparable.DATETIMES
        return FAMILIES.get(code[:2])

    @property
    def is_null(self) -> bool:
        """Whether it holds nothing but None."""
        return self.is_exact and self.field.format == "n"

    @property
    def number_kind(self) -> str | None:
        """Which of bool, int, decimal and float it is. Arithmetic takes a duration for an int."""
        format = self.values.format
        if format.startswith("d:"):
            return "decimal"
        return "int" if self.counts_time else KINDS_BY_FORMAT.get(format)

    @property
    def places(self) -> int:
        """The decimal places of its numbers."""
        return int(self.values.format.split(",")[1]) if self.number_kind == "decimal" else 0

    @property
    def counts_time(self) -> bool:
        """Whether it is a duration or a time of day, which are held as counts of their unit."""
        return self.values.format.startswith(("tD", "tt"))

    @property
    def seconds_each(self) -> Decimal:
        """The seconds in one of what it counts, or 0 if it counts no time."""
        return UNIT_SECONDS[self.values.format[2]] if self.counts_time else Decimal(self.elapsed)

    @property
    def has_own_order(self) -> bool:
        """Whether its values are ordered by their places among its categories."""
        return bool(self.field.dictionary and self.field.flags & ORDERED)

    @property
    def is_uuid(self) -> bool:
        return self.values.format == "w:16" and b"arrow.uuid" in (self.field.metadata or b"")

    @property
    def is_json(self) -> bool:
        """Whether each value has the type that JSON gave it."""
        return self.field.format == "n" and not (self.is_exact or self.is_untyped)

    @classmethod
    def of(cls, type: Any) -> DataType:
        """Gives the type of values that are converted to a Python type."""
        return cls(Field(EXACT_FORMATS.get(type) or OPEN_FORMATS.get(type, "n")), type in EXACT_FORMATS)

    @classmethod
    def decimal(cls, places: int) -> DataType:
        return cls(Field(f"d:{MAX_DIGITS},{min(places, MAX_DIGITS)}"), True)

    @classmethod
    def unknown(cls, name: str = "") -> DataType:
        return cls(Field("n", name), is_untyped=True)

    def named(self, name: str | int) -> DataType:
        """A column that is known only by its position has an empty name."""
        return self._replace(field=self.field._replace(name=name if isinstance(name, str) else ""))

    def nullable(self) -> DataType:
        return self._replace(field=self.field._replace(flags=self.field.flags | NULLABLE))


NULL = DataType(Field("n"), True)
