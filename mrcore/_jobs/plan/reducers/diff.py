"""The reducer that gives the rows by which two inputs differ."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

from mrcore._expressions.operators import column_of, type_of
from mrcore._expressions.reading import value
from mrcore._expressions.syntax import Expression, constant, signature
from mrcore._formats.columns import Name
from mrcore._formats.data_types import DataType
from mrcore._formats.presentations import STORED
from mrcore._formats.unifying import unify
from mrcore._jobs.plan.records import Records
from mrcore._jobs.plan.reducers.base import Reducer, Reducing, Schema, Statistics, Writing
from mrcore._jobs.plan.reducers.equality import Comparison
from mrcore._jobs.plan.reducers.joins import are_alike
from mrcore._jobs.plan.reducers.matching import check_values, matched_records
from mrcore._tuples import NamedTuple
from mrcore.errors import JobError

CHANGE = "change"
Pair = tuple[Expression | None, Expression | None]  # Each is of the old row or of the new one, if that has it.


class Output(NamedTuple):
    name: Name
    old: Expression | None = None
    new: Expression | None = None  # A key has both, and the kind of change has neither.


class Diff(Reducer):
    """Its columns are the key, the kind of change, the old values and the new ones."""

    places: tuple[int, ...] | None = None  # It gives only these, though it compares all.

    title, uses_all_values = "diff", True
    counter_names = "rows_added", "rows_removed", "rows_changed", "rows_unchanged"

    @cached_property
    def _outputs(self) -> list[Output]:
        old, new = self.sides
        outputs = []
        for pair in zip(old.group_by, new.group_by, strict=True):
            # A key comes from either side, so a later stage can read its text only if both are alike.
            is_read = self.form == STORED and not are_alike(*pair)
            outputs.append(Output(pair[0]._name, *(map(value, pair) if is_read else pair)))
        if CHANGE in [key.name for key in outputs]:
            raise JobError(f"a diff gives a column {CHANGE} of its own; give the key of that name an alias")
        outputs.append(Output(CHANGE))
        for column in old.values or ():
            outputs.append(Output(unused(column._name, "_left", outputs), column))
        for column in new.values or ():
            name = f"{column._name}_right" if isinstance(column._name, str) else column._name
            outputs.append(Output(unused(name, "_right", outputs), None, column))
        return outputs if self.places is None else [outputs[place] for place in self.places]

    @cached_property
    def _given(self) -> list[Pair]:
        old, new = self.sides
        return [
            (
                None if one.old is None else old.shown([one.old], self.form)[0],
                None if one.new is None else new.shown([one.new], self.form)[0],
            )
            for one in self._outputs
        ]

    @cached_property
    def _comparisons(self) -> list[Comparison]:
        """A column that one side lacks is None there."""
        old, new = (by_name(side.values or ()) for side in self.sides)
        return [Comparison.of(old.get(name), new.get(name)) for name in old | new]

    @property
    def _compared(self) -> list[Pair]:
        return [(one.old, one.new) for one in self._comparisons]

    @property
    def outputs(self) -> Sequence[Any]:
        return [
            next((column for column in pair if column is not None), constant("")).alias(output.name)
            for output, pair in zip(self._outputs, self._given, strict=True)
        ]

    @cached_property
    def shown_outputs(self) -> Sequence[Any]:
        return self.outputs

    def keeping(self, places: Sequence[int]) -> Self:
        return self.replace(places=tuple(places if self.places is None else (self.places[at] for at in places)))

    @cached_property
    def schema(self) -> Schema:
        columns = []
        for output, pair in zip(self._outputs, self._given, strict=True):
            types = [column_of(column) for column in pair if column is not None]
            type = unify(types[0], types[-1]) if types[1:] else types[0].nullable() if types else DataType.of(str)
            columns.append(type.named(output.name))
        return tuple(columns)

    @property
    def ordering(self) -> list[tuple[int, bool]]:
        places, ordering = list(self.places or range(len(self._outputs))), []
        for place, key in enumerate(self.sides[0].group_by):
            if place not in places or type_of(key).has_own_order:
                break
            ordering.append((places.index(place), key._descending))
        return ordering

    @cached_property
    def _values(self) -> list[dict[object, Expression]]:
        """Each side's records hold a value once, though it is both compared and given."""
        pairs = [*self._compared, *self._given]
        return [{signature(one): one for pair in pairs if (one := pair[side]) is not None} for side in (0, 1)]

    @cached_property
    def records(self) -> tuple[Records, ...]:
        for side in self.sides:
            side.require_columns()
        return matched_records(self.sides, [tuple(values.values()) for values in self._values], False)

    def check(self, statistics: Sequence[Statistics]) -> None:
        check_values(self.records, statistics)

    @cached_property
    def _places(self) -> list[list[tuple[int, int]]]:
        """Says where the compared values and the given ones are in the records."""
        old, new = ({key: place for place, key in enumerate(values)} for values in self._values)
        return [
            [
                (-1 if ours is None else old[signature(ours)], -1 if theirs is None else new[signature(theirs)])
                for ours, theirs in pairs
            ]
            for pairs in (self._compared, self._given)
        ]

    def writing(self, at: Reducing) -> Writing:
        from mrcore._native.rows.differing import Differ
        from mrcore._native.rows.sides import Side

        compared, given = self._places
        old, new = map(Side, at.merges, at.layouts)
        are_alike = all(ours == theirs for ours, theirs in compared) and len({*map(key_fields, self.records)}) == 1
        same_objects = [one.same_objects for one in self._comparisons]
        differ = Differ(old, new, compared, given, are_alike, same_objects, at.sink)
        return Writing.by(differ, at, counters=differ.counters)


def key_fields(records: Records) -> tuple[int, ...]:
    return tuple(records.fields_of_values())


def unused(name: Name, ending: str, outputs: Sequence[Output]) -> Name:
    while isinstance(name, str) and any(output.name == name for output in outputs):
        name += ending
    return name


def by_name(columns: Sequence[Expression]) -> dict[tuple[Name, int], Expression]:
    """Columns of one name are matched in their order."""
    named: dict[tuple[Name, int], Expression] = {}
    for column in columns:
        number = 0
        while (column._name, number) in named:
            number += 1
        named[column._name, number] = column
    return named
