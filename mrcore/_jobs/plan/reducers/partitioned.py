"""The reducer that gives the rows of each value of some columns as a part of their own, without those columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Self

from mrcore._expressions.meeting import family_of
from mrcore._expressions.operators import type_of
from mrcore._expressions.reading import presented, value
from mrcore._expressions.syntax import Expression
from mrcore._formats.columns import NoSuchColumn, Titles, describe_missing
from mrcore._formats.outputs import Part
from mrcore._formats.presentations import CSV
from mrcore._jobs.plan.records import Records
from mrcore._jobs.plan.reducers.base import Reducer, Reducing, Side, Writing
from mrcore._jobs.plan.reducers.rows import RowReducer
from mrcore._native.keys.py_keys import decode_key
from mrcore._native.rows.comparable import TEXT
from mrcore._native.sort.merge import Merge
from mrcore._workers.pool import Items
from mrcore.errors import JobError


class Partitioned(RowReducer):
    """Its `group_by` are the folders' columns. Its `order_by` are the key fields of the job that it stands for."""

    title, needs_whole_groups = "a folder for each value", False

    @classmethod
    def of(cls, rows: Reducer, names: Sequence[str], places: Sequence[int]) -> Self:
        """Takes the place of a reducer that only orders its rows. Its columns get these names."""
        columns = [output.alias(names[at] or at) for at, output in enumerate(rows.outputs)]
        others = tuple(column for place, column in enumerate(columns) if place not in places)
        if not others:
            raise JobError("the folders take every column, which leaves no column for the files")
        return cls(sides=(Side(tuple(columns[place] for place in places), rows.sides[0].keys, others),))

    @cached_property
    def records(self) -> tuple[Records, ...]:
        [side] = self.sides
        records = Side(tuple(map(folder_name, side.group_by))).records(self.shown_outputs)
        return (records._replace(keys=(*records.keys, *side.order_by)),)

    def writing(self, at: Reducing) -> Writing:
        from mrcore._native.rows.reshaping import GroupRecords

        groups = GroupRecords(at.merges[0], at.layouts[0])
        folders = ((key, self.writing_all(Merge([groups]), at).items) for key in iter(groups.next_group, None))
        return Writing(in_parts(folders, at), lambda: at.merges[0].records)


def in_parts(folders: Iterable[tuple[bytes, Iterable[Any]]], at: Reducing) -> Items:
    """Takes each folder's encoded values and its output."""
    for key, output in folders:
        yield Part(at.range.partition, decode_key(key))
        yield from output


def folder_name(key: Expression) -> Expression:
    """Text is not cast, so that a dictionary's indices can find their folders."""
    shown = presented(value(key), CSV)
    is_plain = (type := type_of(shown)).is_exact and type.family == TEXT and not type.has_own_order
    name = (shown if is_plain else shown.cast(str)).alias(key._name)
    name._descending = name._has_nulls_last = False
    return name


def text_columns(reducer: Reducer, by: Sequence[str]) -> list[str]:
    """Picks those of the columns that folders are named for whose values are text."""
    return [name for name, key in zip(by, reducer.sides[0].group_by, strict=True) if is_text(key)]


def is_text(key: Expression) -> bool:
    return family_of(key if type_of(key).is_json else value(key)) == TEXT


def folder_columns(by: Sequence[str], names: Sequence[str]) -> list[int]:
    """Finds the places of the columns that folders are named for."""
    titles, places = Titles(names, "the output"), []
    for name in by:
        if (place := titles.find(name)) is None:
            raise NoSuchColumn(f"partition_by: {describe_missing(name, None, titles.names())}")
        places.append(place)
    return places


def ordering_without(ordering: Sequence[tuple[int, bool]], places: Sequence[int]) -> list[tuple[int, bool]]:
    """Gives the order of the rows within a folder, in which the columns at these `places` have one value."""
    return [(at - sum(place < at for place in set(places)), descends) for at, descends in ordering if at not in places]
