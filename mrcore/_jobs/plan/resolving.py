"""The first pass: from declared jobs to stages whose expressions are bound to typed columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import accumulate, pairwise
from os import PathLike, fspath
from typing import Any

from mrcore._expressions.binding import Binder
from mrcore._expressions.operators import type_of
from mrcore._expressions.reading import presented
from mrcore._expressions.showing import for_function
from mrcore._expressions.shuffling import seeded
from mrcore._expressions.syntax import Expression, col
from mrcore._formats.base import Table
from mrcore._formats.columns import Name, NoSuchColumn, Titles, describe_missing
from mrcore._formats.conventions import Conventions
from mrcore._formats.data_types import DataType
from mrcore._formats.objects import PACKED_ROW, WHOLE_ROW, IterableTable, UnreadTable, UpstreamTable, object_schema
from mrcore._formats.presentations import CSV
from mrcore._jobs.plan.reducers.base import Demand, Reducer, Schema, Side
from mrcore._jobs.plan.reducers.matching import met
from mrcore._jobs.plan.reducers.rows import PassThrough, Retyped
from mrcore._jobs.plan.stages import Discovered, Reading, Scan, Stage, Upstream
from mrcore._jobs.plan.steps import Deferred, Joined, Step, Steps, check_side
from mrcore._scans.recognizing import open_source
from mrcore._scans.sources import Source
from mrcore._tuples import NamedTuple
from mrcore.errors import InputError, JobError, WrongArgument, abridged


class Chain(NamedTuple):
    """Jobs whose inputs are open. The first has a source or, if it is a join, a chain for each side."""

    steps: Steps
    inputs: Source | tuple[Chain, ...]

    @classmethod
    def open(cls, steps: Steps, given: Any, conventions: Conventions, stack: ExitStack) -> Chain:
        if not isinstance(first := steps[0], Joined):
            return cls(steps, open_source(given, first.request, conventions, stack))
        sides = zip(first.sides, shared_out(given, first.sides), strict=True)
        return cls(steps, tuple(cls.open(side, own, conventions, stack) for side, own in sides))

    @property
    def sources(self) -> list[Source]:
        if isinstance(self.inputs, Source):
            return [self.inputs]
        return [source for side in self.inputs for source in side.sources]


def shared_out(given: Any, sides: Sequence[Steps]) -> Sequence[Any]:
    """A side that starts with a join of its own takes a list, or else as many inputs as it needs."""
    counts = list(map(input_count, sides))
    if not isinstance(given, list | tuple) or len(given) not in (len(sides), sum(counts)):
        shown = f"{len(given)} were given" if isinstance(given, list | tuple) else f"not {abridged(given)}"
        raise WrongArgument(f"this job takes a list with an input for each of its {len(sides)} sides, and {shown}")
    if sum(isinstance(one, str | PathLike) and fspath(one) == "-" for one in given) > 1:
        raise JobError("standard input can be read only once, so it can be only one side")
    if len(given) == len(sides):
        return given
    parts = [given[start:stop] for start, stop in pairwise([0, *accumulate(counts)])]
    return [part[0] if len(part) == 1 else part for part in parts]


def input_count(steps: Steps) -> int:
    return sum(map(input_count, steps[0].sides)) if isinstance(steps[0], Joined) else 1


class Rows(NamedTuple):
    """The rows that a job is given."""

    scan: Scan
    table: Table
    names: Sequence[Name]
    column: Callable[[Name], Expression]


class Role(NamedTuple):
    """What the last job of a chain is for."""

    demand: Demand = Demand()
    takes_labels: bool = False  # A frame's index goes along with all its columns.
    joining: Reducer | None = None  # The job is a side of this join.


class Resolver(NamedTuple):
    conventions: Conventions
    discover: Callable[[Stage], Discovered]

    def resolve(self, chain: Chain, role: Role) -> Stage:
        first, *later = chain.steps
        roles = [
            *(Role(Demand(tuple(step.request.declared) or None)) for step in later if not isinstance(step, Joined)),
            role,
        ]
        if isinstance(first, Joined):
            assert isinstance(chain.inputs, tuple)
            sides = [self.resolve(side, Role(joining=first.reducer)) for side in chain.inputs]
            keyed = met([side.reducer.sides[0] for side in sides], getattr(first.reducer, "how", "") == "asof")
            reducer = first.reducer.replace(sides=keyed, demand=roles[0].demand)
            stage = Stage(tuple(side.scans[0] for side in sides), reducer)
        else:
            [source] = chain.sources
            stage = self._stage(
                first, Rows(all_of(source), source.table, source.names, partial(column_in, source)), roles[0]
            )
        for step, own in zip(later, roles[1:], strict=True):
            assert not isinstance(step, Joined)
            stage = self.then(stage, step, own)
        return stage

    def then(self, before: Stage | Discovered, step: Step | Deferred, role: Role) -> Stage:
        """A job that only filters and projects becomes part of the next one's scan, so that its rows are not stored."""
        if isinstance(before, Stage) and not before.reducer.is_determined:
            before = self.discover(before)
        schema = before.reducer.schema if isinstance(before, Stage) else before.schema
        step.request.typing(table := UpstreamTable(schema, step.request.declared, self.conventions))
        if isinstance(before, Stage) and schema and is_keyless(before.reducer) and not step.request.has_map:
            scan, column = before.scans[0], partial(self._output, before.reducer, table)
        else:
            scan, column = all_of(Upstream(before, table)), partial(typed_column, table.type_of)
        return self._stage(step, Rows(scan, table, table.schema.names, column), role)

    def retyped(self, found: Discovered, schema: Schema) -> Stage:
        table = UnreadTable(self.conventions)
        reducer = Retyped(columns=schema).with_values([typed_column(table.type_of, PACKED_ROW)])
        return Stage((all_of(Upstream(found, table)),), reducer)

    def _output(self, reducer: Reducer, table: UpstreamTable, name: Name) -> Expression:
        value: Expression = reducer.outputs[table.place_of(name)]
        if column := table.schema.columns.get(name):
            value = (presented(value, CSV) if name in table.schema.presentations else value).cast(column)
            value._type = type_of(value)
        return value

    def _stage(self, given: Step | Deferred, rows: Rows, role: Role) -> Stage:
        step = built(given, rows.names) if isinstance(given, Deferred) else given
        scan, table, names, column = rows
        takes_all = isinstance(given, Deferred) or (step.reducer.takes_all_columns and step.select is None)
        if step.map:
            are_alike = len({tuple(format.columns) for format in step.formats}) <= 1
            inputs = tuple(map_input(column, name) if are_alike else col(name) for name in names)
            scan = scan._replace(reading=Reading(step.map, step.columns, source_names=names, map_inputs=inputs))
            table = IterableTable((), object_schema(step.columns, self.conventions))
            names, column = table.schema.names, partial(typed_column, table.type_of)
        names = [*(names or step.select or ())]
        if role.joining:
            check_side(step, role.joining)
            names = without_keys(names, step.reducer.sides[0])
        elif role.takes_labels and not step.reducer.functions:
            names += table.row_labels
        reducer = step.reducer.with_columns(names).replace(demand=role.demand)
        if step.select is not None:
            reducer = reducer.keeping(selection(step.select, [output._name for output in reducer.outputs]))
        binder = Binder(column, table.schema.conventions)
        conditions = (*scan.reading.conditions, *([] if step.where is None else [binder.condition(seeded(step.where))]))
        reading = scan.reading._replace(conditions=conditions, takes_all=scan.reading.takes_all and takes_all)
        return Stage((scan._replace(reading=reading),), reducer.mapped(lambda one: binder.bind(seeded(one))))


def all_of(source: Source | Upstream) -> Scan:
    return Scan(source, Reading(takes_all=True))


def map_input(column: Callable[[Name], Expression], name: Name) -> Expression:
    """A function can take a column whose type differs from file to file."""
    try:
        return for_function(column(name))
    except InputError:
        return col(name)


def is_keyless(reducer: Reducer) -> bool:
    return isinstance(reducer, PassThrough) and not (reducer.sides[0].group_by or reducer.sides[0].order_by)


def typed_column(type_of: Callable[[Name], DataType], name: Name) -> Expression:
    column = col(name)
    column._type = type_of(name)
    return column


def column_in(source: Source, name: Name) -> Expression:
    if (type := source.type_of(name)).has_own_order:
        source.gather_categories([name])
        type = source.type_of(name)
    column = typed_column(lambda _: type, name)
    if not type.found and (conversion := source.conversion_of(name)):
        column = column._then("converted", conversion)
        column._type = type
    return column


def built(step: Deferred, names: Sequence[Name]) -> Step:
    if WHOLE_ROW in names:
        raise JobError("this job is built from its input's column names, and these rows have none")
    return step.build(list(names)) if names else Step()


def without_keys(names: list[Name], side: Side) -> list[Name]:
    """A side's values leave out the columns that its key is, or is converted from."""
    titles = Titles([name if isinstance(name, str) else "" for name in names], "the input")
    columns = (key._operands[0] if key._operator == "cast" else key for key in side.group_by)
    places = {titles.find(column._detail) for column in columns if column._operator == "column"}
    return [name for place, name in enumerate(names) if place not in places or name == WHOLE_ROW]


def selection(select: Sequence[Name], names: Sequence[Name]) -> list[int]:
    for name in select:
        if names.count(name) > 1:
            raise JobError(f"select: {names.count(name)} output columns are named {name!r}; give them an alias")
        if name not in names:
            raise NoSuchColumn(f"select: {describe_missing(name, None, names)}")
    return [names.index(name) for name in select]
