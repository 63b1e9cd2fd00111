"""What native code and Python tell each other about columns. NumPy's arrays are described in Arrow's terms too."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mrcore._native.base.memory import Buffer
from mrcore._tuples import NamedTuple

ORDERED, NULLABLE = 1, 2  # These are the bits of a Field's flags.
STRUCT = "+s"
# These are keys of a Field's metadata. parquet/annotations.py describes the last.
EXTENSION, EXTENSION_DETAILS, ANNOTATION = b"ARROW:extension:name", b"ARROW:extension:metadata", b"mrcore.parquet"


class Categories:
    """Holds the values of a column's dictionaries, packed and in the order in which they were met.

    It fills as the input is read, for every plan that holds its field. It has no part in the field's type.
    """

    def __init__(self) -> None:
        self.packed: dict[bytes, None] = {}
        self.are_in_one_order = True  # No dictionary has had its values in another order than this.

    def add(self, values: Iterable[bytes]) -> None:
        self.packed |= (new := dict.fromkeys(values))
        known = iter(self.packed)
        self.are_in_one_order = self.are_in_one_order and all(value in known for value in new)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Categories)

    def __hash__(self) -> int:
        return 0


class Field(NamedTuple):
    """Holds a column's name and type, as an ArrowSchema has them. A table is a STRUCT of its columns."""

    format: str
    name: str = ""
    flags: int = NULLABLE
    metadata: bytes | None = None
    children: tuple[Field, ...] = ()
    dictionary: Field | None = None
    categories: Categories | None = None  # It is set just if `dictionary` is.
    is_json: bool = False  # Its values are JSON text, from which it was found. So it has all their keys, or is a part.
    is_indexed: bool = False  # Its dictionary is only a way to read it, and the column's type is that of the values.

    @property
    def entries(self) -> dict[bytes, bytes]:
        """Its metadata, which Arrow writes as a count of pairs, and then each key and each value after its size."""
        data, at, parts = self.metadata or b"", 4, []
        while at < len(data):
            start = at + 4
            at = start + int.from_bytes(data[at:start], "little")
            parts.append(data[start:at])
        return dict(zip(parts[::2], parts[1::2], strict=True))

    def with_entries(self, entries: Mapping[bytes, bytes]) -> Field:
        parts = [len(part).to_bytes(4, "little") + part for pair in entries.items() for part in pair]
        return self._replace(metadata=b"".join([len(entries).to_bytes(4, "little"), *parts]) if parts else None)

    @property
    def extension(self) -> str | None:
        """The name of its extension type, such as `arrow.uuid`."""
        return self.entries.get(EXTENSION, b"").decode(errors="replace") or None if self.metadata else None

    @property
    def annotation(self) -> dict[str, Any]:
        """What Parquet has said of its type, where Arrow has no such type."""
        if not self.metadata or ANNOTATION not in self.metadata:
            return {}
        import json

        return dict(json.loads(self.entries.get(ANNOTATION, b"{}")))


class Shape(NamedTuple):
    """Says how the values of any Arrow type are packed. value_packing.pxd has the forms and their widths."""

    form: int
    width: int = 0
    children: Sequence[Shape] = ()
    null: bytes = b"\0"  # This is a packed null or, if the type has none, some value to stand under a null.
    codes: Sequence[int] = ()  # A union's children have these type codes.
    most_categories: int = 0  # A dictionary's indices can tell this many values apart.
    categories: Sequence[bytes] = ()


class Array(NamedTuple):
    """Describes a column to be read, as an ArrowArray has it."""

    length: int
    offset: int
    buffers: Sequence[int]  # These are addresses. That of the validity bits is 0 if there are no nulls.
    owner: object  # The owner keeps the buffers alive.
    children: Sequence[Array] = ()
    dictionary: Array | None = None
    nulls: int = -1  # It is -1 if they have not been counted.


class Built(NamedTuple):
    """Holds a column that has been written."""

    length: int
    nulls: int
    buffers: Sequence[Buffer | None]
    children: Sequence[Built] = ()
    dictionary: Array | None = None  # It is frozen, so that many batches can share it.
    objects: Sequence[Any] = ()  # Python values are held here, in place of a data buffer.


class ColumnStatistics(NamedTuple):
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
    has_nulls: bool

    def joined(self, other: ColumnStatistics) -> ColumnStatistics:
        offsets = {found.utc_offset for found in (self, other) if "datetime with a time zone" in found.types}
        greatest: Any = ColumnStatistics._make(map(max, self, other))
        changes = {"types": self.types | other.types, "least": min(self.least, other.least)}
        return ColumnStatistics(
            **greatest._asdict() | changes | {"utc_offset": offsets.pop() if len(offsets) == 1 else 0}
        )
