"""What native code and Python tell each other about columns. NumPy's arrays are described in Arrow's terms too."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from mrcore._native.base.memory import Buffer

ORDERED, NULLABLE = 1, 2  # a Field's flags
STRUCT = "+s"


class Field(NamedTuple):
    """A column's name and type, as an ArrowSchema has them. A table is a STRUCT of its columns."""

    format: str
    name: str = ""
    flags: int = NULLABLE
    metadata: bytes | None = None
    children: tuple[Field, ...] = ()
    dictionary: Field | None = None
    categories: Sequence[Any] = ()  # the values of an ordered dictionary, which its type alone does not tell


class Array(NamedTuple):
    """A column to be read, as an ArrowArray has it."""

    length: int
    offset: int
    buffers: Sequence[int]  # addresses; the first is of the validity bits, or 0 if there are no nulls
    owner: object  # keeps those alive
    children: Sequence[Array] = ()
    dictionary: Array | None = None


class Built(NamedTuple):
    """A column that has been written."""

    length: int
    nulls: int
    buffers: Sequence[Buffer | None]
    children: Sequence[Built] = ()
    dictionary: Built | None = None
    objects: Sequence[Any] = ()  # in place of a data buffer, if the values are Python's


class Findings(NamedTuple):
    """What a column's values are like."""

    types: frozenset[str]  # their names, but for None
    least: int
    greatest: int
    whole_digits: int
    places: int
    longest: int
    ends_in_nul: bool
    has_nanoseconds: bool
    utc_offset: int  # in seconds, if all have the same; else 0
