"""The least and the greatest value of a chunk, as its statistics bound them.

They are not taken from pyarrow, which ends the process if they are damaged.
"""

from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

from mrcore._formats.data_types import DataType
from mrcore._formats.parquet.leaves import leaves_in
from mrcore._native.columns.model import Field
from mrcore._native.parquet.layout import Chunk, Converted, Details, Element, File, Logical, Physical, Statistics
from mrcore._native.parquet.thrift import Struct
from mrcore._native.rows import comparable
from mrcore._tuples import NamedTuple

UNKNOWN = None, None
WIDTHS = {Physical.INT32: 4, Physical.INT64: 8}
LOGICAL_UNITS = {1: 10**6, 2: 10**3, 3: 1}  # These and the next are in nanoseconds.
CONVERTED_UNITS = {Converted.TIMESTAMP_MILLIS: 10**6, Converted.TIMESTAMP_MICROS: 10**3}
EPOCHS = {comparable.DATETIMES: datetime(1970, 1, 1), comparable.ZONED_DATETIMES: datetime(1970, 1, 1, tzinfo=UTC)}
TYPE_ORDER = 1
MISORDERS_DECIMALS = b"parquet-cpp version"  # Arrow had this name before 4.0.


class Measured(NamedTuple):
    """A leaf whose statistics may be of use. Floats are not, since statistics leave out NaN."""

    leaf: int
    type: DataType
    element: Struct
    has_own_order: bool  # Its writer compared its values as their type asks, and not as signed numbers or bytes.

    @classmethod
    def of(cls, head: bytes, leaf: int, field: Field) -> "Measured":
        footer, type = Struct(head), DataType(field)
        element = leaves_in(list(map(Struct, footer.items(File.SCHEMA))))[leaf].element
        orders = footer.items(File.ORDERS) if File.ORDERS in footer else []
        writer = footer.get(File.WRITER, b"")
        is_misordered = type.number_kind == "decimal" and writer.startswith(MISORDERS_DECIMALS)
        return cls(leaf, type, element, leaf < len(orders) and TYPE_ORDER in Struct(orders[leaf]) and not is_misordered)

    def extremes(self, chunks: list[Any]) -> tuple[Any, Any]:
        # A bound may be missing, outside the calendar, or text that was cut within a character.
        with suppress(ValueError, TypeError, LookupError, OverflowError):
            statistics = Struct(Struct(Struct(chunks[self.leaf])[Chunk.DETAILS])[Details.STATISTICS])
            least, greatest = self._value(statistics[Statistics.MIN], 0), self._value(statistics[Statistics.MAX], 999)
            if least <= greatest:
                return least, greatest
        return UNKNOWN

    def _value(self, raw: bytes, rounding: int) -> Any:
        """Raises ValueError if it has none. `rounding` is added to a time's nanoseconds before they are dropped."""
        type, width = self.type, WIDTHS.get(self.element[Element.TYPE])
        is_signed = type.values.format not in tuple("CSIL")
        if not isinstance(raw, bytes) or width not in (None, len(raw)) or type.counts_time:
            raise ValueError
        if not (self.has_own_order or (width and is_signed)):
            raise ValueError
        if type.family == comparable.TEXT:
            return raw.decode()
        number = int.from_bytes(raw, "little" if width else "big", signed=is_signed)
        if type.number_kind == "decimal":
            return Decimal(f"{number}E{-type.places}")
        if width and type.number_kind == "int":
            return number
        if width == 4 and type.family == comparable.DATES:
            return date(1970, 1, 1) + timedelta(number)
        if width == 8 and type.family in EPOCHS:
            return EPOCHS[type.family] + timedelta(microseconds=(number * self._unit() + rounding) // 1000)
        raise ValueError

    def _unit(self) -> int:
        if Element.LOGICAL not in self.element:
            return CONVERTED_UNITS[self.element[Element.CONVERTED]]
        unit = Struct(Struct(Struct(self.element[Element.LOGICAL])[Logical.TIMESTAMP])[Logical.UNIT])
        [nanoseconds] = (size for number, size in LOGICAL_UNITS.items() if number in unit)
        return nanoseconds
