"""Times as the Hadoop tools store them: in 96 bits, and in the Julian calendar."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date

from mrcore._formats.parquet.leaves import leaf_arrays, leaf_fields
from mrcore._native.columns.model import STRUCT, Array, Field
from mrcore._native.parquet.parquet_values import has_less_than, int96_as_counts, int96_needs
from mrcore._tuples import NamedTuple

SPARK = b"org.apache.spark."
SPARK_VERSION, SPARK_SCHEMA, SPARK_ZONE = SPARK + b"version", SPARK + b"sql.parquet.row.metadata", SPARK + b"timeZone"
OLD_TIMES, OLD_INT96 = SPARK + b"legacyDateTime", SPARK + b"legacyINT96"
FIRST_MODERN_SPARK = b"3.1.0"  # Spark takes a file of an earlier version to be in the old calendar.
CALENDARS_AGREE = date(1582, 10, 15)
ZONES_AGREE = date(1900, 1, 1)  # Before this, Spark's two calendars also differ in their zones' offsets.
NANOSECONDS_IN = {"m": 10**6, "u": 10**3, "n": 1}  # Parquet has these of Arrow's units.


def is_by_spark(entries: Mapping[bytes, bytes]) -> bool:
    return SPARK_VERSION in entries or SPARK_SCHEMA in entries


def int96_unit(batches: Iterable[Array]) -> str | None:
    """Returns the code of a unit in which 64 bits hold the times of these INT96 leaves, or None if there is none.

    Microseconds are preferred, since they reach any year that another of the table's files may have.
    """
    needs = {int96_needs(array) for batch in batches for array in leaf_arrays(batch)}
    if not any(is_fine for is_fine, _ in needs):
        return "u"
    return None if any(is_far for _, is_far in needs) else "n"


def with_times(field: Field, units: Iterator[str | None]) -> Field:
    """Takes from the iterator the unit of each of the field's leaves, which only an INT96 has."""
    if field.children:
        return field._replace(children=tuple(with_times(child, units) for child in field.children))
    return field._replace(format=f"ts{unit}:") if (unit := next(units, None)) else field


def with_counts(array: Array, units: Iterator[str | None]) -> Array:
    """Gives the values of the field that `with_times` gives."""
    if array.children:
        return array._replace(children=[with_counts(child, units) for child in array.children])
    return int96_as_counts(array, NANOSECONDS_IN[unit]) if (unit := next(units, None)) else array


class Calendar(NamedTuple):
    """Tells which of a file's values Spark wrote in its old calendar, which is Julian before 1582."""

    has_old_times: bool
    has_old_int96: bool
    is_in_utc: bool

    @classmethod
    def of(cls, entries: Mapping[bytes, bytes]) -> "Calendar":
        """Spark has recorded its version since 2.4.1. It changed calendars in 3.0, and for INT96 in 3.1."""
        unrecorded = b"2.0" if SPARK_SCHEMA in entries else b"4.0"
        version = [*map(int, re.findall(rb"\d{1,9}", entries.get(SPARK_VERSION, unrecorded)))]
        is_in_utc = entries.get(SPARK_ZONE) in (b"UTC", b"Etc/UTC", b"GMT", b"Z")
        return cls(OLD_TIMES in entries or version < [3], OLD_INT96 in entries or version < [3, 1], is_in_utc)

    @property
    def is_old(self) -> bool:
        return self.has_old_times or self.has_old_int96

    def fault(self, table: Field, batch: Array, int96_units: Iterator[str | None]) -> str | None:
        """Describes a column that has a value on which the two calendars differ."""
        arrays = leaf_arrays(batch)
        for column in table.children:
            for field, _ in leaf_fields(Field(STRUCT, children=(column,))):
                array, is_instant = next(arrays), re.match("ts.:.", field.format)
                if self.has_old_int96 if next(int96_units) else self.has_old_times and is_instant:
                    first = CALENDARS_AGREE if self.is_in_utc else ZONES_AGREE
                    width, per_day = 8, 86_400 * 10**9 // NANOSECONDS_IN[field.format[2]]
                elif self.has_old_times and field.format == "tdD":
                    first, width, per_day = CALENDARS_AGREE, 4, 1
                else:
                    continue
                if has_less_than(array, width, max((first - date(1970, 1, 1)).days * per_day, -(2**63))):
                    cause = f"has a value before {first} in Spark's legacy calendar, which would be read as another"
                    modes = "spark.sql.parquet.datetimeRebaseModeInWrite and int96RebaseModeInWrite"
                    return f"column {column.name} {cause}; have Spark write it again with {modes} set to CORRECTED"
        return None


def without_old_calendar(table: Field) -> Field:
    """The values that are let through are the same in both calendars, and those of other files are in the new one."""
    if not Calendar.of(table.entries).is_old:
        return table
    marks = OLD_TIMES, OLD_INT96, SPARK_ZONE
    entries = {key: value for key, value in table.entries.items() if key not in marks}
    return table.with_entries(entries | {SPARK_VERSION: FIRST_MODERN_SPARK})
