"""The one rule for the type of a column that nobody declared. It goes by all of the column's values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from operator import add
from typing import Any

from mrcore._formats.columns import Name
from mrcore._formats.conventions import Conventions
from mrcore._formats.data_types import MAX_DIGITS, NULL, DataType
from mrcore._native.columns.model import Field
from mrcore._native.rows import inferring as sign
from mrcore._native.rows.batch import Source
from mrcore._native.rows.comparable import NUMBERS, TEXT
from mrcore._native.rows.expressions import InputColumn, Node
from mrcore._native.rows.inferring import Inferred, examine
from mrcore._native.rows.py_rows import NumberedRecords, ObjectSource
from mrcore._tuples import NamedTuple

# Each kind holds the values of those before it.
NUMBER_KINDS, TIME_KINDS = ("int", "fraction", "float"), ("date", "datetime")

PLAIN_NUMBERS = sign.WHOLE | sign.FRACTION | sign.NOT_EXACT
TIMES = sign.DATE_ALONE | sign.LOCAL_TIME | sign.ZONED_TIME
TYPED_NUMBERS = sign.TYPED_WHOLE | sign.TYPED_FLOAT
TYPED = sign.TYPED_TEXT | sign.TYPED_TRUTH | TYPED_NUMBERS | sign.TYPED_OTHER
UNCLEAR_MARKS = sign.UNCLEAR_POINT | sign.UNCLEAR_COMMA
VALUES = sign.WORD | sign.TRUTH | PLAIN_NUMBERS | sign.LOOSE_NUMBER | TIMES


class Evidence(NamedTuple):
    """What some values of a column have shown. inferring.pyx lists the `signs`."""

    signs: int = 0
    numbers: int = 0
    times: int = 0
    clocks: int = 0  # These are times of day, which stay text.
    others: int = 0
    places: int = 0  # No number has more digits after its point, or before it.
    whole_digits: int = 0
    units: int = 0  # There is a bit for each of $, €, £ and % that some number has.

    def joined(self, other: Evidence) -> Evidence:
        numbers, times, clocks, others = map(add, self[1:5], other[1:5])
        digits = max(self.places, other.places), max(self.whole_digits, other.whole_digits)
        return Evidence(self.signs | other.signs, numbers, times, clocks, others, *digits, self.units | other.units)


class Found(NamedTuple):
    """The type that a column's text stands for. The text itself is kept for as long as it may be written again."""

    kind: str  # It is null, bool, a number's or a time's kind, text, or typed for values that have types of their own.
    conventions: Conventions = Conventions()  # These are completed by what the values have shown.
    leaning: str = ""  # Most of the text reads as this kind in some spelling, and it is ordered as that.
    signs: int = 0
    places: int | None = None  # This is None if only the values can tell.
    is_loose: bool = False  # Any spelling is read as its kind, and any other value is a bad record.
    takes_words: bool = True  # Words such as NA are missing values.
    has_given_comma: bool = False  # The user has had to say that the decimal mark is a comma.
    may_be_clocks: bool = False  # No value is anything but a time of day.
    units: int = 0
    column: tuple[int, Name] = (0, "")  # This names the source and the column whose values it was found from.

    @property
    def drops_words(self) -> bool:
        """Whether it is text in which NA is missing all the same, since all the rest is numbers or times."""
        is_pure = self.kind == "text" and self.leaning and not self.signs & (sign.WORD | sign.TRUTH | TYPED)
        return bool(is_pure and self.signs & sign.MISSING_WORD)

    @property
    def prints_the_same(self) -> bool:
        """Whether each value that is not missing would be printed just as it was written."""
        has_bare_dates = self.kind == "datetime" and (self.signs & sign.DATE_ALONE or self.conventions.time_zone)
        is_plain = self.kind in ("int", "fraction", *TIME_KINDS) and not self.is_loose
        return is_plain and not (has_bare_dates or self.signs & (sign.RESPELLED | TYPED))

    @property
    def would_be_misread(self) -> bool:
        """Whether it has numbers such as 1.250, whose meaning rests on something that a copy of them may lack."""
        mark, unclear = self.conventions.decimal_mark, UNCLEAR_MARKS | (sign.COMMA if self.has_given_comma else 0)
        may_be_comma = mark == "," or (mark is None and self.conventions.delimiter == ";")
        return may_be_comma and bool(self.signs & unclear) and not self.signs & (sign.WORD | TIMES | TYPED)

    @property
    def has_other_spellings(self) -> bool:
        """Whether it has numbers that are no mere digits, such as 1.0 or $5, and so cannot be codes."""
        return bool(self.signs & sign.FRACTION) or has_all(self.signs, sign.LOOSE_NUMBER | sign.RESPELLED)

    @property
    def is_of_codes(self) -> bool:
        """Whether it is text only because some of its digits are as in 007."""
        has_others = self.signs & (VALUES | TYPED) & ~(sign.WHOLE | sign.LOOSE_NUMBER) or self.has_other_spellings
        return self.kind == "text" and bool(self.signs & sign.LOOSE_NUMBER) and not has_others

    @property
    def is_mixed(self) -> bool:
        """Whether some values have the type of text, and others that of numbers."""
        return bool(self.signs & sign.TYPED_TEXT and self.signs & TYPED_NUMBERS)

    @property
    def may_be_timestamps(self) -> bool:
        """Whether no value is anything but a timestamp with one reading, and either all or none have a zone."""
        others = VALUES | TYPED | sign.UNCLEAR_ORDER | sign.DAY_MONTH | sign.MONTH_DAY | sign.LOOSE_DATE
        shown = self.signs & (others | sign.NANOSECONDS) & ~sign.TYPED_TEXT
        return shown in (0, sign.LOCAL_TIME, sign.ZONED_TIME) and not self.signs & sign.MISSING_WORD

    @property
    def typed_family(self) -> str | None:
        """What values with types of their own can be matched with."""
        if self.signs & sign.TYPED_TEXT:
            return TEXT
        return NUMBERS if self.signs & (TYPED_NUMBERS | sign.TYPED_TRUTH) else None

    @property
    def value_type(self) -> DataType:
        if self.kind in ("fraction", "time"):  # A time of day is ordered by its seconds.
            exact = DataType.of(Decimal) if self.places is None or self.is_loose else DataType.decimal(self.places)
            return exact._replace(is_fraction=not (self.is_loose or self.signs & sign.LONG))
        if self.kind == "datetime" and not (self.is_loose or self.conventions.time_zone):
            unit, zone = "n" if self.signs & sign.NANOSECONDS else "u", "UTC" if self.signs & sign.ZONED_TIME else ""
            return DataType(Field(f"ts{unit}:{zone}"), True)
        if self.kind == "int" and self.signs & sign.UNSIGNED:
            return DataType.decimal(0) if self.signs & sign.NEGATIVE else DataType(Field("L"), True)
        types = {"bool": bool, "int": int, "float": float, "date": date, "datetime": datetime}
        return NULL if self.kind == "null" else DataType.of(types.get(self.kind, str))

    def loosely(self, kind: str) -> Found:
        return self._replace(kind=kind, is_loose=True)

    def node(
        self, label: str, operand: Node, conventions: Conventions, is_delimited: bool, objection: Any = None
    ) -> Inferred:
        """Makes the node that reads text which is written by these `conventions`."""
        kind = "text without words" if self.drops_words else self.kind
        return Inferred(label, operand, kind, conventions, self.conventions, is_delimited, self.takes_words, objection)


UNSEEN = Found("text")  # A table gives this to a column whose type the source of all its files will find.


def conclude(evidence: Evidence, given: Conventions, is_delimited: bool) -> Found:
    """Unless some input `is_delimited`, every value has a type of its own."""
    signs, conventions = evidence.signs, completed(given, evidence.signs)
    found = Found("text", conventions, "", signs, evidence.places, has_given_comma=given.decimal_mark == ",")
    found = found._replace(
        may_be_clocks=not (evidence.numbers or evidence.times or evidence.others), units=evidence.units
    )
    if not is_delimited:
        return found._replace(kind="typed", leaning=leaning_of(evidence) if signs & sign.TYPED_TEXT else "")
    if signs & (sign.TYPED_TEXT | sign.TYPED_OTHER):
        return found._replace(leaning=leaning_of(evidence))
    if kind := plain_kind(evidence, conventions):
        return found._replace(kind=kind)
    if signs & TYPED_NUMBERS:  # The text must then be numbers too, or equal values would not meet.
        return found.loosely("float" if signs & sign.TYPED_FLOAT else "fraction")
    return found._replace(leaning=leaning_of(evidence))


def completed(given: Conventions, signs: int) -> Conventions:
    """A value with two readings goes by the other values of its column, if those agree."""
    mark = {sign.POINT: ".", sign.COMMA: ","}.get(signs & (sign.POINT | sign.COMMA))
    order = {sign.DAY_MONTH: "dmy", sign.MONTH_DAY: "mdy"}.get(signs & (sign.DAY_MONTH | sign.MONTH_DAY))
    if order == "mdy" and signs & sign.NOT_MONTH_DAY:
        order = None
    return given._replace(
        decimal_mark=given.decimal_mark or (mark if signs & UNCLEAR_MARKS else None),
        date_order=given.date_order or (order if signs & sign.UNCLEAR_ORDER else None),
        date_format=None if signs & TIMES and not signs & sign.FORMATTED else given.date_format,
    )


def plain_kind(evidence: Evidence, conventions: Conventions) -> str | None:
    """Returns the first kind that holds every value, unless that is text."""
    values = evidence.signs & (VALUES | TYPED)
    if not values:
        return "null"
    if not values & ~(sign.TRUTH | sign.TYPED_TRUTH):
        return "bool"
    if not values & ~(PLAIN_NUMBERS | TYPED_NUMBERS):
        return number_kind(evidence, conventions.decimal_mark)
    return None if values & ~TIMES else time_kind(evidence.signs, conventions)


def number_kind(evidence: Evidence, mark: str | None) -> str | None:
    signs = evidence.signs
    thousands = {".": sign.UNCLEAR_COMMA, ",": sign.UNCLEAR_POINT}.get(mark or "", UNCLEAR_MARKS)
    if signs & thousands or has_all(signs, sign.POINT | sign.COMMA):
        return None
    if not signs & (sign.FRACTION | sign.NOT_EXACT | sign.TYPED_FLOAT):
        return None if has_all(signs, sign.UNSIGNED | sign.NEGATIVE) else "int"
    if signs & (sign.NOT_EXACT | sign.TYPED_FLOAT):
        return "float"
    if evidence.places + evidence.whole_digits <= MAX_DIGITS:
        return "fraction"
    return None if signs & sign.OVERLONG else "float"


def time_kind(signs: int, conventions: Conventions) -> str | None:
    is_unclear = signs & sign.UNCLEAR_ORDER and not conventions.date_order
    has_some_zones = signs & sign.ZONED_TIME and signs & (sign.LOCAL_TIME | sign.DATE_ALONE)
    if is_unclear or signs & sign.LOOSE_DATE or has_all(signs, sign.DAY_MONTH | sign.MONTH_DAY):
        return None
    if has_some_zones and not conventions.time_zone:
        return None
    return "datetime" if signs & (sign.LOCAL_TIME | sign.ZONED_TIME) else "date"


def leaning_of(evidence: Evidence) -> str:
    if evidence.clocks > evidence.numbers + evidence.times + evidence.others:
        return "time"
    if evidence.numbers + evidence.times <= evidence.clocks + evidence.others:
        return ""
    if evidence.numbers > evidence.times:
        return "float" if evidence.signs & sign.NOT_EXACT else "fraction"
    return "datetime" if evidence.signs & (sign.LOCAL_TIME | sign.ZONED_TIME) else "date"


def has_all(signs: int, wanted: int) -> bool:
    return signs & wanted == wanted


def evidence_in(
    source: Source, conventions: Conventions, is_delimited: bool, takes_words: bool = True
) -> tuple[list[Evidence], bool]:
    """Reads a few rows. Returns the evidence for each column, and whether all of the rows could be read."""
    found = UNSEEN._replace(conventions=conventions, takes_words=takes_words)
    nodes = [found.node("", InputColumn("", column), conventions, is_delimited) for column in range(source.width)]
    is_whole = examine(source, nodes)
    return [Evidence(*node.evidence()) for node in nodes], is_whole


def evidence_of(texts: Iterable[str | None], conventions: Conventions, takes_words: bool = True) -> Evidence:
    rows: Sequence[tuple[str | None]] = [(text,) for text in texts]
    source = ObjectSource(NumberedRecords(iter(rows), 1), None, [(None, 0, False)], 0)
    return evidence_in(source, conventions, True, takes_words)[0][0]
