"""The flat columns of numbers and strings, whose chunks mrcore encodes. pyarrow encodes all others, more slowly."""

import struct
from collections.abc import Callable
from functools import partial
from typing import Any

from mrcore._formats.batches.types import storage_of
from mrcore._native.columns.column_storage import Encoding
from mrcore._native.columns.model import NULLABLE, Field
from mrcore._native.parquet.layout import Element, Physical
from mrcore._native.parquet.thrift import Struct
from mrcore._tuples import NamedTuple

NUMBERS = {
    (Encoding.SIGNED, Physical.INT32): "<i",
    (Encoding.SIGNED, Physical.INT64): "<q",
    (Encoding.UNSIGNED, Physical.INT32): "<I",
    (Encoding.UNSIGNED, Physical.INT64): "<Q",
    (Encoding.REAL, Physical.FLOAT): "<f",
    (Encoding.REAL, Physical.DOUBLE): "<d",
}
IN_OTHER_UNITS = ("tdm", "tts", "tss")  # Parquet has no dates in milliseconds, and no times in seconds.
WIDEST = 16


class FlatLeaf(NamedTuple):
    """Says how a flat column is stored."""

    name: bytes
    physical: int
    is_nullable: bool
    encoding: int
    given_width: int
    width: int = 0  # Each number is stored in this many bytes.
    plain: Callable[[Any], bytes] = bytes  # This encodes a value for the statistics.

    @classmethod
    def of(cls, field: Field, element: Struct) -> "FlatLeaf | None":
        """Returns None if the column is not flat, or if its values would have to be converted."""
        storage = None if field.dictionary or field.format.startswith(IN_OTHER_UNITS) else storage_of(field)
        if storage is None or storage.width > WIDEST:
            return None
        physical, is_nullable = element[Element.TYPE], bool(field.flags & NULLABLE)
        leaf = cls(element[Element.NAME], physical, is_nullable, int(storage.encoding), storage.width)
        if number := NUMBERS.get((storage.encoding, physical)):
            return leaf._replace(width=struct.calcsize(number), plain=partial(struct.pack, number))
        return leaf if (storage.encoding, physical) == (Encoding.OFFSETS, Physical.BYTE_ARRAY) else None
