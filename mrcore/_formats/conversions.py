"""How a text file's undeclared column takes the type that it has in another file of the same input."""

from __future__ import annotations

from datetime import date, datetime
from decimal import Decimal
from typing import Any

from mrcore._formats.columns import Column, Name
from mrcore._formats.data_types import DataType
from mrcore._native.rows import comparable
from mrcore._tuples import NamedTuple
from mrcore.errors import InputError

NUMBER_TYPES = {"bool": bool, "int": int, "decimal": Decimal, "float": float}
OTHER_TYPES = dict.fromkeys([comparable.DATETIMES, comparable.ZONED_DATETIMES], datetime)
WIDER_TYPES = {"int": "number", "float": "float", comparable.DATES: "datetime"}


class Conversion(NamedTuple):
    type: DataType  # The column has this in the end.
    column: Column | None  # Every file's values are cast to this. With none, those of a typed file stay as they are.
    remedy: str  # It ends the message about a value that does not fit.

    @classmethod
    def to(cls, type: DataType, name: Name, path: str, is_delimited: bool) -> Conversion:
        """The column has the `type` in the file at `path`. Raises InputError if text cannot be read as that."""
        is_json_value = type.is_opaque and bool(type.field.children) and not is_delimited
        is_held_otherwise = type.is_uuid or type.family == comparable.TIMES_OF_DAY or is_json_value
        # Text may spell bytes in hex, with escapes or as they are.
        is_unclear = (type.family == comparable.BYTES and not type.is_verbatim) or type.is_opaque or type.counts_time
        if not is_held_otherwise and (is_unclear or type.field.extension == "pandas.period"):
            from mrcore._formats.batches.types import describe

            cause = f"column {name} is {describe(type.field)}, which the same column of a text file cannot be read as"
            raise InputError(f"{path}: {cause}; give it one type, as with --type {name}:text")
        wider = WIDER_TYPES.get(type.number_kind or type.family or "") if not is_held_otherwise else None
        remedy = f", or give it another type than it has in {path} with --type {name}:{wider or 'text'}"
        if is_held_otherwise or type.values.format == "f":
            return cls(type.nullable(), None, remedy)
        if type.family == comparable.DATES:
            return cls(DataType.of(date), None, remedy)
        wanted: Any = NUMBER_TYPES.get(type.number_kind or "") or OTHER_TYPES.get(type.family or "", str)
        wanted = bytes if type.is_verbatim else wanted
        return cls(type.nullable() if type.values.format == "L" else DataType.of(wanted), Column(wanted), remedy)
