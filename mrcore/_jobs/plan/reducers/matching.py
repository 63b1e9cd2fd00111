"""The keys by which the sides of a join or a cogroup are matched. They can be equal only within one family."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import combinations

from mrcore._expressions.binding import refuse_opaque
from mrcore._expressions.lengths import TIME_FAMILIES
from mrcore._expressions.meeting import MATCH, ORDER, equated, meet
from mrcore._expressions.operators import type_of
from mrcore._expressions.reading import ordered, presented
from mrcore._expressions.syntax import Expression, Expressions
from mrcore._formats.presentations import PYTHON
from mrcore._jobs.plan.records import Records
from mrcore._jobs.plan.reducers.base import Side, Statistics
from mrcore._native.rows import comparable
from mrcore.errors import JobError

FAMILIES = {
    **dict.fromkeys(["bool", "int", "Decimal", "float"], comparable.NUMBERS),
    "str": comparable.TEXT,
    "bytes": comparable.BYTES,
    "date": comparable.DATES,
    "datetime": comparable.DATETIMES,
    "datetime with a time zone": comparable.ZONED_DATETIMES,
}


def met(sides: Sequence[Side], matches_order: bool) -> tuple[Side, ...]:
    """Has each undeclared key take the type of the other sides' keys."""
    if len({(len(side.group_by), len(side.order_by) * matches_order) for side in sides}) > 1:
        raise JobError("the sides must have as many keys each in `group_by`, and for an as-of join in `order_by`")
    groups = [comparable_keys(meet(keys, MATCH)) for keys in zip(*(side.group_by for side in sides), strict=True)]
    sides = [side._replace(group_by=tuple(keys[at] for keys in groups)) for at, side in enumerate(sides)]
    if not matches_order:
        return tuple(sides)
    orders = [meet(keys, ORDER) for keys in zip(*(side.order_by for side in sides), strict=True)]
    return tuple(side._replace(order_by=tuple(keys[at] for keys in orders)) for at, side in enumerate(sides))


def comparable_keys(keys: Sequence[Expression]) -> Sequence[Expression]:
    """Raises JobError if their types clash. Beside Python's objects, a count of time or a UUID is an object too."""
    if any(type_of(key).is_untyped for key in keys):
        return [presented(key, PYTHON) for key in keys]
    alike(equated(keys))
    return keys


def matched_records(sides: Sequence[Side], values: Sequence[Expressions], matches_order: bool) -> tuple[Records, ...]:
    """Keys go by their values, even if a column has an order of its own. Raises JobError if their types clash."""
    groups = zip(*(side.group_by for side in sides), strict=True)
    orders = zip(*(side.order_by for side in sides), strict=True) if matches_order else ()
    by_field = [alike(equated(keys)) for keys in groups]
    by_field += [alike(list(map(ordered, keys))) for keys in orders]
    every = []
    for number, side in enumerate(sides):
        records = side.records(values[number])
        keys = *(keys[number] for keys in by_field), *records.keys[len(by_field) :]
        every.append(records._replace(keys=keys, surveyed_keys=len(by_field)))
    return tuple(every)


def alike(keys: Sequence[Expression], noun: str = "keys") -> Sequence[Expression]:
    """Makes one key of each side encode equal values alike: a float means the decimal that it spells."""
    for key in keys:
        refuse_opaque(key)
    for ours, theirs in combinations(keys, 2):
        if ours._descending != theirs._descending:
            raise JobError(f"the keys {ours._name} and {theirs._name} must both ascend or both descend")
        check_families(ours, theirs, planned_families(ours), planned_families(theirs), noun)
        if len({type_of(ours).seconds_each, type_of(theirs).seconds_each} - {0}) > 1:
            raise JobError(
                f"the {noun} {ours._name} and {theirs._name} count time in different units; convert them to one"
            )
    kinds = [type_of(key).number_kind for key in keys]
    if "decimal" in kinds and "float" in kinds:
        return [key.cast(float) if kind == "decimal" else key for key, kind in zip(keys, kinds, strict=True)]
    return [key.cast(Decimal) if "decimal" in kinds and type_of(key).is_json else key for key in keys]


def planned_families(key: Expression) -> set[str]:
    """Gives none if only the values can tell, as they do whether declared times have a zone."""
    type = type_of(key)
    if type.family is None or (type.family == comparable.DATETIMES and not type.is_exact):
        return set()
    return {type.family}


def check_values(sides: Sequence[Records], statistics: Sequence[Statistics]) -> None:
    """Raises JobError if the keys' values, which the map side has surveyed, can never match."""
    found = [one.columns[len(records.surveyed_values) :] for records, one in zip(sides, statistics, strict=True)]
    for (first, ours), (second, theirs) in combinations(zip(sides, found, strict=True), 2):
        for field, columns in enumerate(zip(ours, theirs, strict=False)):
            if all(column.types <= FAMILIES.keys() for column in columns):
                families = [{FAMILIES[name] for name in column.types} for column in columns]
                check_families(first.keys[field], second.keys[field], families[0], families[1])


def check_families(
    ours: Expression, theirs: Expression, our_families: set[str], their_families: set[str], noun: str = "keys"
) -> None:
    if our_families and their_families and not our_families & their_families:
        kinds = " and ".join(" or ".join(sorted(families)) for families in (our_families, their_families))
        wanted = "datetime" if our_families | their_families <= set(TIME_FAMILIES) else "text"
        remedy = f"give them one type, as with --type {ours._name}:{wanted}"
        if wanted == "datetime" and comparable.ZONED_DATETIMES in our_families | their_families:
            remedy = f"name the zone of the others with --time-zone, along with --type {ours._name}:datetime"
        raise JobError(f"the {noun} {ours._name} and {theirs._name} can never match, since they hold {kinds}; {remedy}")
