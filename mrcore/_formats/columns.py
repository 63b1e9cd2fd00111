"""Declaring columns, and finding them in a header."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from mrcore._native.casting import TARGETS
from mrcore.errors import InputError, JobError, abridged

Name = str | int  # a column's name, or its position from 0


class Column:
    """A column's type, with options: `columns={"total": Column(Decimal, aliases=["amount"], places=2)}`.

    `type` is str, bytes, bool, int, float, Decimal, date, datetime, `int | str` for a column that holds both, or
    `object` to leave values as they come. `aliases` are other names it may have in a header. A Decimal has at least
    `places` decimals: text is never rounded, but a float is.

    An empty field is None ("" in a str column), or `default`, or an error if it is `required`.
    """

    def __init__(
        self,
        type: Any = str,
        *,
        aliases: str | Iterable[str] = (),
        places: int | None = None,
        default: object = None,
        required: bool = False,
    ) -> None:
        if type not in TARGETS and type is not object:
            known = "str, bytes, bool, int, float, Decimal, date, datetime or int | str"
            raise JobError(f"a column's type is {known}, and not {abridged(type)}")
        if places is not None and (type is not Decimal or not 0 <= places <= 38):
            raise JobError("only a Decimal column has places, and at most 38")
        if type is object and (required or default is not None):
            raise JobError("a column needs a type to be required or to have a default")
        self.type, self.places, self.default, self.required = type, places, default, required
        self.aliases = (aliases,) if isinstance(aliases, str) else tuple(aliases)

    def __repr__(self) -> str:
        options = [f"{name}={value!r}" for name, value in vars(self).items() if value not in (None, ())]
        return f"Column({', '.join(options)})"


Columns = Mapping[str, Any] | Sequence[str]


def declare(columns: Columns | None) -> dict[Name, Column | None]:
    """A plain list of names leaves the values as they come."""
    if not isinstance(columns, Mapping):
        names = [columns] if isinstance(columns, str) else list(columns or ())
        if len(set(names)) < len(names):
            raise JobError(f"a column is named twice in {names}")
        return dict.fromkeys(names)
    return {name: kind if isinstance(kind, Column) else Column(kind) for name, kind in columns.items()}


def typed(declared: Mapping[Name, Column | None]) -> dict[Name, Column]:
    return {name: column for name, column in declared.items() if column and column.type is not object}


def spellings(name: str, column: Column | None) -> list[str]:
    return [name, *column.aliases] if column else [name]


def find_column(header: Sequence[str], name: Name, column: Column | None, where: str) -> int | None:
    """Its position: by its exact name or else an alias; failing that, with case, spaces and punctuation ignored."""
    if isinstance(name, int):
        return name if 0 <= name < len(header) else None
    for simplify in (str.strip, loosely):
        for spelling in spellings(name, column):
            places = [place for place, title in enumerate(header) if simplify(title) == simplify(spelling)]
            if len(places) > 1 and spelling:
                raise InputError(f"{where}: the header has {len(places)} columns named {spelling!r}")
            if places:
                return places[0]
    return None


def loosely(name: str) -> str:
    """A leading underscore still counts: `_id` and `id` are often both there."""
    name = name.strip().strip('"').casefold()
    return "_" * name.startswith("_") + ("".join(filter(str.isalnum, name)) or name)


def describe_missing(name: Name, column: Column | None, header: Sequence[Name]) -> str:
    wanted = f"at position {name}" if isinstance(name, int) else "named " + " or ".join(spellings(name, column))
    titles = ", ".join(str(title).strip() for title in header)
    return f"no column {wanted}; the columns are {titles if len(titles) < 400 else titles[:400] + '...'}"
