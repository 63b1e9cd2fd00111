"""Declaring columns, and finding them in a header."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from itertools import count
from typing import Any

from mrcore._formats.conventions import check_date_format
from mrcore._native.rows.casting import TARGETS
from mrcore._tuples import NamedTuple
from mrcore.errors import InputError, JobError, WrongArgument, abridged

Name = str | int  # This is a column's name, or its position from 0.
RECORD = "\0record"  # This column has each row as it was written, with its line end. No header can have its name.
NUMBER_FROM_1 = "[1-9][0-9]{0,8}"
NUMBER_FROM_0 = "column([0-9]{1,9})"  # An output has this name for a column that had none.


class PassThroughColumns(NamedTuple):
    """Stands for a name when typed columns are to be read for nothing but to pass to Arrow or Parquet output.

    If it `is_row`, all are packed into one cell. Otherwise it is one column, in which no value is a fault.
    """

    columns: tuple[Any, ...]
    is_row: bool


class NoSuchColumn(JobError):
    """A job names a column that the one before it does not give, as far as its input is known."""


class Column:
    """A column's type, with options: `columns={"total": Column(Decimal, aliases=["amount"], places=2)}`.

    `type` is str, bytes, bool, int, float, Decimal, date, datetime, `int | str` for a column that holds both, or
    `object` to leave values as they come. `aliases` are other names it may have in a header. A Decimal has at least
    `places` decimals: text is never rounded, but a float is. A date or datetime may have a `format`: one of strptime's,
    or "epoch" or "epoch-ms" for seconds or milliseconds since 1970 in UTC.

    An empty field is None, or `default`, or an error if it is `required`. In a str column, `""` is empty text. In any
    other, that counts as an empty field, and so do the words NA, N/A, #N/A, NULL, None and \\N.
    """

    def __init__(
        self,
        type: Any = str,
        *,
        aliases: str | Iterable[str] = (),
        places: int | None = None,
        default: object = None,
        required: bool = False,
        format: str | None = None,
    ) -> None:
        if not any(type is known or type == known for known in [object, *TARGETS]):
            known = "str, bytes, bool, int, float, Decimal, date, datetime or int | str"
            raise WrongArgument(f"a column's type is {known}, and not {abridged(type)}")
        if places is not None and (type is not Decimal or not 0 <= places <= 38):
            raise JobError("only a Decimal column has places, and at most 38")
        if type is object and (required or default is not None):
            raise JobError("a column needs a type to be required or to have a default")
        if format is not None:
            if type not in (date, datetime):
                raise JobError("only a date or datetime column has a format")
            check_date_format(format)
        self.format = format
        self.type, self.places, self.default, self.required = type, places, default, required
        self.aliases = (aliases,) if isinstance(aliases, str) else tuple(aliases)

    def __repr__(self) -> str:
        options = [f"{name}={value!r}" for name, value in vars(self).items() if value not in (None, ())]
        return f"Column({', '.join(options)})"


class Printed(Column):
    """A column as mrcore printed it, so that no reading option bears on it."""


Columns = Mapping[str, Any] | Sequence[str]


def declare(columns: Columns | None) -> dict[Name, Column | None]:
    """A plain list of names leaves the values as they come."""
    if not isinstance(columns, Iterable | None):
        raise WrongArgument(f"columns are a list of names, or a dict of names and types, and not {abridged(columns)}")
    if not isinstance(columns, Mapping):
        names = [columns] if isinstance(columns, str) else [] if columns is None else list(columns)
        for name in filter(lambda name: not isinstance(name, str | int), names):
            raise WrongArgument(f"a column is declared by its name, and not as {abridged(name)}")
        if len(set(names)) < len(names):
            raise JobError(f"a column is named twice in {names}")
        return dict.fromkeys(names)
    return {name: kind if isinstance(kind, Column) else Column(kind) for name, kind in columns.items()}


def typed(declared: Mapping[Name, Column | None]) -> dict[Name, Column]:
    return {name: column for name, column in declared.items() if column and column.type is not object}


def spellings(name: str, column: Column | None) -> list[str]:
    return [name, *column.aliases] if column else [name]


class Titles:
    """A header, in which columns are sought. `where` names it in messages."""

    def __init__(self, titles: Sequence[str], where: str) -> None:
        self.titles, self.where = titles, where
        self._exact = places_of(map(str.strip, titles))

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        return places_of(map(loosely, self.titles))

    def matches(self, name: Name, column: Column | None = None) -> list[int]:
        """Goes by the exact name or else an alias; failing that, it ignores case, spaces and punctuation."""
        if isinstance(name, int):
            return [name] if 0 <= name < len(self.titles) else []
        for is_exact in (True, False):
            for spelling in spellings(name, column):
                if places := self._exact.get(spelling.strip()) if is_exact else self._loose.get(loosely(spelling)):
                    places = [place for place in places if self.titles[place] == spelling] or places
                    return places if spelling else places[:1]
        return self._by_position(name)

    def _by_position(self, name: str) -> list[int]:
        """A column with no name of its own is `column0` and so on. If none has a name, they are also `1` and so on."""
        if match := re.fullmatch(NUMBER_FROM_0, name):
            place = int(match[1])
        elif re.fullmatch(NUMBER_FROM_1, name) and not any(self.titles):
            place = int(name) - 1
        else:
            return []
        return [place] if place in self.names() else []

    def find(self, name: Name, column: Column | None = None) -> int | None:
        places = self.matches(name, column)
        if len(places) > 1:
            raise InputError(f"{self.where}: the header has {len(places)} columns named {name!r}")
        return places[0] if places else None

    def names(self) -> list[Name]:
        """A title that is empty or repeated cannot name its column, so that goes by its position."""
        places = places_of(self.titles)
        return [title if title and len(places[title]) == 1 else place for place, title in enumerate(self.titles)]


class Header(Titles):
    """A text file's titles. One that is repeated gets a number, as in `name,name_1`."""

    def __init__(self, titles: Sequence[str], where: str) -> None:
        super().__init__(numbered(titles), where)
        self._written = titles

    def _by_position(self, name: str) -> list[int]:
        return Titles(self._written, self.where)._by_position(name) if is_position(name) else []

    def refuse_ambiguous(self, wanted: Mapping[Name, Column | None]) -> None:
        """A repeated title stands for its first column only in a job that takes the others too."""
        if self.titles == self._written:
            return
        taken = {self.find(name, column): name for name, column in wanted.items()}
        for title, (first, *others) in places_of(self._written).items():
            if title and first in taken and not is_position(taken[first]) and not taken.keys() >= set(others):
                names = " or ".join([f"column{first}", *(self.titles[place] for place in others)])
                cause = f"the header has {len(others) + 1} columns named {title!r}"
                raise InputError(f"{self.where}: {cause}; say which is meant, as {names}")


def numbered(titles: Sequence[str]) -> Sequence[str]:
    """Gives each repeat of a title the next number that makes a new name."""
    taken, names = set(titles), list(titles)
    if len(taken) == len(titles):
        return titles
    for title, places in places_of(titles).items():
        fresh = (name for number in count(1) if (name := f"{title}_{number}") not in taken)
        for place in places[1:] if title else ():
            names[place] = next(fresh)
            taken.add(names[place])
    return names


def is_position(name: Name) -> bool:
    """Returns True if the name may stand for a column's place, and so need not be in any header."""
    return isinstance(name, int) or bool(re.fullmatch(f"{NUMBER_FROM_0}|{NUMBER_FROM_1}", name))


def places_of(titles: Iterable[str]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for place, title in enumerate(titles):
        places.setdefault(title, []).append(place)
    return places


def loosely(name: str) -> str:
    """A leading underscore still counts: `_id` and `id` are often both there."""
    name = name.strip().strip('"').casefold()
    return "_" * name.startswith("_") + ("".join(filter(str.isalnum, name)) or name)


def describe_missing(name: Name, column: Column | None, header: Sequence[Name]) -> str:
    wanted = f"at position {name}" if isinstance(name, int) else "named " + " or ".join(spellings(name, column))
    if header and isinstance(name, str) and all(isinstance(title, int) for title in header):
        return f"no column {wanted}; with no header, a column is given by its number, from 1 to {len(header)}"
    if not (titles := ", ".join(str(title).strip() for title in header)):
        return f"no column {wanted}, nor any other"
    return f"no column {wanted}; the columns are {titles if len(titles) < 400 else titles[:400] + '...'}"
