"""The jobs behind the table sorts, `mrcore group`, `mrcore join` and `mrcore diff`."""

import re
from collections.abc import Sequence

from mrcore import Expression, Job, col, count, first
from mrcore._formats.base import Format
from mrcore._formats.columns import RECORD, Name, Titles, describe_missing
from mrcore._formats.type_names import TYPES
from mrcore._tuples import NamedTuple
from mrcore.errors import InputError, JobError

TYPE_NAMES = ["nocase", "natural", *TYPES]
METHODS = {"distinct": "n_unique"}
HIDDEN = "\0key"  # The columns that only carry an order from one job to the next start with this.


class Key(NamedTuple):
    column: Name
    kind: str = ""
    direction: str = ""
    is_empty_last: bool = False

    @classmethod
    def parse(cls, text: str) -> "Key":
        """Reads COLUMN[:TYPE][:asc|:desc]. A column's name may hold colons too."""
        match = re.fullmatch(f"(.*?)(?::({'|'.join(TYPE_NAMES)}))?(?::(asc|desc))?", text, re.DOTALL)
        assert match
        return cls(match[1], match[2] or "", match[3] or "")

    def value(self) -> Expression:
        value = col(self.column).cast(TYPES.get(self.kind, str) if self.kind else object)
        if self.kind in ("nocase", "natural"):
            value = value.upper() if self.kind == "nocase" else value._then("natural")
        return value.desc() if self.direction == "desc" else value

    def order(self) -> list[Expression]:
        """A key that also groups would go by its text, so each is told to go by its value."""
        is_empty = self._replace(direction="").value()._then("by value")._then("is empty")
        return [*([is_empty] if self.is_empty_last else []), self.value()._then("by value")]

    def among(self, names: Sequence[Name]) -> "Key":
        """Returns the key with its column spelled as it is among the names."""
        place = Titles([name if isinstance(name, str) else "" for name in names], "the input").find(self.column)
        if place is None:
            raise InputError(f"the input has {describe_missing(self.column, None, names)}")
        return self._replace(column=names[place])


def order_of(keys: Sequence[Key]) -> list[Expression]:
    return [expression for key in keys for expression in key.order()]


def sorting(format: Format, keys: Sequence[Key], is_verbatim: bool, is_unique: bool, presorted: bool) -> Job:
    """If it `is_unique`, it keeps the first of rows with equal keys. With no keys, all the columns are the key."""
    values = RECORD if is_verbatim else None
    if not is_unique:
        return Job(input=format, order_by=order_of(keys), values=values, presorted=presorted)
    if keys:
        # Codes such as 7 and 007 have one place in the order, and yet neither repeats the other.
        distinct = [*order_of(keys), *(key.value()._then("spelling") for key in keys)]
        return Job(input=format, group_by=distinct, values=values, reduce=first(), presorted=presorted)
    return Job.from_header(lambda names: Job(group_by=names, values=values, reduce=first()), format)


def unique_lines(format: Format) -> Job:
    return Job(input=format, group_by=col(RECORD)._then("without line end"), values=RECORD, reduce=first())


def sorting_unique_by(format: Format, keys: Sequence[Key], is_verbatim: bool, column: Key) -> Job:
    """Keeps each value's first row, and then sorts those. Each carries its keys, and its place to break their ties."""

    def keep_firsts(names: list[Name] | None) -> Job:
        own = [key.among(names) for key in [column, *keys]] if names else [column, *keys]
        order = [*order_of(own[1:]), Expression("input place", (), None, HIDDEN)]
        kept = [*(names or [RECORD]), *(key.alias(f"{HIDDEN}{at}") for at, key in enumerate(order))]
        return Job(input=format, group_by=own[0].value(), order_by=order[:-1], values=kept, reduce=first())

    def sort(names: list[Name]) -> Job:
        descending = [*(key._descending for key in order_of(keys)), False]
        order = [col(f"{HIDDEN}{at}").desc() if descends else f"{HIDDEN}{at}" for at, descends in enumerate(descending)]
        return Job(order_by=order, values=names[: -len(order)])

    return (keep_firsts(None) if is_verbatim else Job.from_header(keep_firsts, format)).then(Job.from_header(sort))


def grouping(by: Sequence[Key], measures: Sequence[tuple[str, Key | None]], top: int | None, presorted: bool) -> Job:
    """Each measure is the name of a reducer and its column. `top` keeps the groups that are highest in the first."""
    aggregates = [
        getattr(key.value(), METHODS.get(name, name))().alias(f"{name}_{key.column}") if key else count()
        for name, key in measures
    ]
    job = Job(group_by=[key.value() for key in by], reduce=aggregates, presorted=presorted)
    return job.then(Job(order_by=col(len(by)).desc(), reduce=first(top))) if top else job


def firsts_of_groups(by: Sequence[Key], keys: Sequence[Key], rows: int, presorted: bool) -> Job:
    return Job(group_by=[key.value() for key in by], order_by=order_of(keys), reduce=first(rows), presorted=presorted)


def sides_on(on: Sequence[str], ends_in_order: bool, presorted: bool) -> tuple[Job, Job]:
    """Each text has keys as COLUMN[=COLUMN][:TYPE], with commas between. The last of an as-of join's is its order."""
    both = [Key.parse(text) for texts in on for text in texts.split(",")]
    if any(key.kind == "natural" for key in both):
        raise JobError(":natural is an order, and no type to match by")

    def side(place: int) -> Job:
        keys = [key._replace(column=str(key.column).split("=", 1)[place]).value() for key in both]
        order = keys.pop() if ends_in_order else None
        return Job(group_by=keys, order_by=order, presorted=presorted)

    return side(0), side(-1)
