"""The forms in which rows are given out, and how each shows the types that cells hold only as counts or as bytes."""

from collections.abc import Callable
from typing import Any

from mrcore._formats.data_types import UNIT_SECONDS, DataType
from mrcore._tuples import NamedTuple

# The first three keep text that came from a delimited file as it was written.
STORED = "stored"  # The rows go to another stage, or to a format of Hadoop's.
PLAIN_TEXT = "plain text"
CSV = "CSV"
JSON = "JSON"
PYTHON = "Python"
COLUMNS = "columns"  # The rows go to Arrow, Parquet, NumPy or frames.
AS_WRITTEN = (STORED, PLAIN_TEXT, CSV)


class Presentation(NamedTuple):
    style: str = ""  # It is hex, uuid, time, duration or made, or empty for a value that stays as it is.
    nanoseconds: int = 0  # A count is of this many.
    as_text: bool = True
    make: Callable[[Any], object] | None = None  # It makes a period of its count, or an interval of its bytes.

    @property
    def changes_text(self) -> bool:
        """Whether the value has a text of its own, which a cast would not give. Bytes are cast as UTF-8."""
        return self.style not in ("", "hex")


def presentation_of(type: DataType, form: str) -> Presentation:
    if form in (STORED, COLUMNS):
        return Presentation()
    if type.counts_time:
        style = "duration" if type.values.format.startswith("tD") else "time"
        return Presentation(style, int(UNIT_SECONDS[type.values.format[2]] * 10**9), form != PYTHON)
    if type.field.extension == "pandas.period":
        from mrcore._formats.batches.logical_values import value_maker

        return Presentation("made", 0, form != PYTHON, value_maker(type.field))
    if type.is_opaque and type.field.annotation.get("type") == "INTERVAL" and form != PYTHON:
        from mrcore._formats.batches.logical_values import interval_text

        return Presentation("made", make=interval_text)
    if type.is_uuid:
        return Presentation("uuid", 0, form != PYTHON)
    may_be_bytes = type.is_untyped or (type.family == "bytes" and not type.is_verbatim)
    return Presentation("hex" if may_be_bytes and form in (CSV, JSON) else "")
