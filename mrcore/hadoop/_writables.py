"""What the keys and values of a SequenceFile are made of."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from mrcore._native.hadoop.writables import FIELD_TYPES
from mrcore.errors import JobError, abridged

PACKAGE = "org.apache.hadoop.io."
STANDARD = [name for name in FIELD_TYPES if name not in ("UTF", "raw")]
SPELLINGS = {name.lower().removesuffix("writable"): name for name in [*STANDARD, "UTF"]}


class Writable:
    """A custom Writable: its Java class, and the fields that its `write` method writes, in order.

        Writable("com.example.Visit", [("page", "UTF"), ("time", "Long"), ("seconds", "Float")])

    `fields` may also be a dict. A type is UTF, for `writeUTF`, or a standard Writable, with or without that ending:
    Text, Bytes, Boolean, Byte, Short, Int, Long, VInt, VLong, Float, Double or Null. `writeInt` writes what an
    IntWritable does, and so on.
    """

    is_scalar = False  # A scalar is one plain value, named for its side of the record.

    def __init__(self, name: str, fields: Mapping[str, str] | Iterable[tuple[str, str]]) -> None:
        pairs = list(fields.items() if isinstance(fields, Mapping) else fields)
        self.name = name
        self.fields = {field: field_type(type) for field, type in pairs}
        if not pairs or len(self.fields) < len(pairs):
            raise JobError(f"{name} must have at least one field, and each a name of its own")

    def __repr__(self) -> str:
        return f"Writable({self.name!r}, {self.fields!r})"


class Scalar(Writable):
    """Describes a standard Writable, or else the raw bytes of a class that was not declared."""

    is_scalar = True

    def __init__(self, name: str, side: str) -> None:
        short = name.removeprefix(PACKAGE) if name.startswith(PACKAGE) else None
        self.name, self.type = name, "UTF" if short == "UTF8" else short if short in STANDARD else "raw"
        self.fields = {side: self.type}


def field_type(spelling: str) -> str:
    if name := SPELLINGS.get(str(spelling).removeprefix(PACKAGE).lower().removesuffix("writable")):
        return name
    known = ", ".join(name.removesuffix("Writable") for name in SPELLINGS.values())
    raise JobError(f"the types are {known}, and not {abridged(spelling)}")


def writable_for(given: str | Writable, side: str) -> Writable:
    """Returns the Writable for a declaration, the short name of a standard Writable, or any class's full name."""
    if isinstance(given, Writable):
        return given
    if "." in str(given):
        return Scalar(given, side)
    return Scalar(PACKAGE + field_type(given).replace("UTF", "UTF8"), side)


def by_class(writables: Writable | Iterable[Writable]) -> dict[str, Writable]:
    return {writable.name: writable for writable in ([writables] if isinstance(writables, Writable) else writables)}


def column_names(key: Writable, value: Writable) -> list[str]:
    """Returns the columns' names. A field of the key gets a prefix if the value has one of that name."""
    return [*(f"key_{name}" if name in value.fields else name for name in key.fields), *value.fields]
