"""What native code and Python tell each other about columns. NumPy's arrays are described in Arrow's terms too."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from mrcore._native.base.memory import Buffer

ORDERED, NULLABLE = 1, 2  # These are the bits of a Field's flags.
STRUCT = "+s"


class Field(NamedTuple):
    """Holds a column's name and type, as an ArrowSchema has them. A table is a STRUCT of its columns."""

    format: str
    name: str = ""
    flags: int = NULLABLE
    metadata: bytes | None = None
    children: tuple[Field, ...] = ()
    dictionary: Field | None = None
    categories: Sequence[Any] = ()  # These are the values of an ordered dictionary, which its type alone does not tell.


class Array(NamedTuple):
    """Describes a column to be read, as an ArrowArray has it."""

    length: int
    offset: int
    buffers: Sequence[int]  # These are addresses. The first is that of the validity bits, or 0 if there are no nulls.
    owner: object  # The owner keeps the buffers alive.
    children: Sequence[Array] = ()
    dictionary: Array | None = None


class Built(NamedTuple):
    """Holds a column that has been written."""

    length: int
    nulls: int
    buffers: Sequence[Buffer | None]
    children: Sequence[Built] = ()
    dictionary: Built | None = None
    objects: Sequence[Any] = ()  # Python values are held here, in place of a data buffer.


class Findings(NamedTuple):
    """Describes what a column's values are like."""

    types: frozenset[str]  # These are the names of the values' types, leaving out None.
    least: int
    greatest: int
    whole_digits: int
    places: int
    longest: int
    ends_in_nul: bool
    has_nanoseconds: bool
    utc_offset: int  # This is in seconds, or is 0 if the values' offsets differ.
