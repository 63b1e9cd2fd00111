"""Compiling a chain of jobs, in passes that each return new stages: resolve, prune, choose exchanges, check."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any, TypeGuard

from mrcore._expressions.operators import type_of
from mrcore._expressions.syntax import Expressions, col, columns_in
from mrcore._formats.columns import Name, PassThroughColumns, numbered
from mrcore._formats.conventions import Conventions
from mrcore._formats.presentations import COLUMNS, PYTHON, STORED
from mrcore._jobs.plan.checking import with_checks
from mrcore._jobs.plan.exchanges import with_exchanges
from mrcore._jobs.plan.records import Records
from mrcore._jobs.plan.reducers.aggregation import Aggregation
from mrcore._jobs.plan.reducers.base import Demand, Reducer, Side
from mrcore._jobs.plan.reducers.rows import PassThrough, RowReducer
from mrcore._jobs.plan.resolving import Chain, Resolver, Role
from mrcore._jobs.plan.skipping import with_skipping
from mrcore._jobs.plan.stages import Discovered, Needs, Plan, Scan, Stage, Upstream
from mrcore._jobs.plan.steps import Deferred, Step
from mrcore._scans.sources import Source
from mrcore._tuples import NamedTuple

if TYPE_CHECKING:
    from mrcore._jobs.plan.reducers.joins import MergeJoin


class Compiler(NamedTuple):
    """`discover` runs a stage whose rows must tell their columns, as far as the Needs that it is given ask."""

    needs: Needs
    conventions: Conventions
    has_frames: bool
    discover: Callable[[Stage, Needs], Discovered]

    def compile(self, chain: Chain) -> Plan:
        needs = self.needs
        resolver = Resolver(self.conventions, lambda stage: self.discover(self._finished(stage, Needs()), Needs()))
        role = Role(Demand(needs.order, needs.names or needs.is_table), needs.keeps_types and not needs.partition_by)
        stage = in_form(resolver.resolve(chain, role), needs.form)
        ordering, schema = stage.reducer.ordering, stage.reducer.schema
        if (needs.names and schema is None) or (needs.types and not all(column.is_exact for column in schema or ())):
            own = needs._replace(parts=None) if needs.partition_by else needs
            found = self.discover(self._finished(stage, own._replace(keeps_types=False)), own)
            if needs.types and found.schema and not needs.partition_by:
                stage = resolver.retyped(found, found.schema)
            else:
                stage = resolver.then(found, naming([column.field.name for column in found.schema or ()]), Role())
        if needs.partition_by:
            stage, ordering = partitioned(stage, ordering, needs.partition_by, resolver)
        return Plan(self._finished(in_form(stage, needs.form), needs), ordering)

    def _finished(self, stage: Stage, needs: Needs) -> Stage:
        stage = pruned(stage, None, self.needs.keeps_types or self.has_frames)[0]
        stage = with_exchanges(stage, needs)
        if any(one.scans[1:] for one in stage.tree()):
            from mrcore._jobs.plan.lookups import with_lookups

            stage = with_lookups(stage, needs)
        stage = with_pass_through(stage, needs.keeps_types) if self.needs.keeps_types else stage
        is_exact = self.needs.form in (PYTHON, COLUMNS) or any(one.calls_python for one in stage.tree())
        return with_skipping(with_checks(stage, is_exact))


def in_form(stage: Stage, form: str) -> Stage:
    return stage._replace(reducer=stage.reducer.replace(form=form))


def naming(names: Sequence[str]) -> Step | Deferred:
    """Makes the job that gives its input's columns these names. One with an empty name keeps its position."""
    columns = [col(place).alias(name or place) for place, name in enumerate(names)]
    step = Step(reducer=PassThrough().with_values(columns))
    return Deferred((), lambda _: step) if names else step  # Where no row came, there are no names to wait for.


def partitioned(
    stage: Stage, ordering: Sequence[tuple[int, bool]], by: Sequence[str], resolver: Resolver
) -> tuple[Stage, list[tuple[int, bool]]]:
    """A job that only orders its rows has the folders' names put before its key. Any other is followed by a sort."""
    from mrcore._jobs.plan.reducers.partitioned import Partitioned, folder_columns, ordering_without

    names = numbered([column.field.name for column in stage.reducer.schema or ()])
    places = folder_columns(by, names)
    if not isinstance(stage.reducer, PassThrough) or stage.reducer.sides[0].is_presorted:
        stage = resolver.then(in_form(stage, STORED), naming(names), Role())
    return stage._replace(reducer=Partitioned.of(stage.reducer, names, places)), ordering_without(ordering, places)


def pruned(stage: Stage, needed: Collection[int] | None, keeps_categories: bool) -> tuple[Stage, Sequence[int] | None]:
    """Drops the columns that nothing uses, down to the scans. Also returns the places of those that are left."""
    reducer, places, scans = stage.reducer, None, []
    if needed is not None:
        reducer = reducer.keeping(places := reducer.places_for(needed))
    for scan, records in zip(stage.scans, reducer.records, strict=True):
        source, names = scan.source, (scan := with_names(scan, records)).reading.source_names
        if isinstance(source, Source):
            source = source.narrowed(names)
            source.gather_categories(names if keeps_categories and not scan.reading.map else ())
        elif isinstance(source.producer, Stage) and source.table.columns:
            producer, stored = pruned(source.producer, set(map(source.table.place_of, names)), keeps_categories)
            source = source._replace(producer=producer, stored=stored)
        scans.append(scan._replace(source=source))
    return Stage(tuple(scans), reducer), places


def with_names(scan: Scan, records: Records) -> Scan:
    """Notes the columns that the scan's conditions and the records use."""
    reading = scan.reading
    names = columns_in([*records.all_keys(), *records.all_values(), *reading.conditions])
    return scan._replace(
        reading=reading._replace(names=names, source_names=reading.source_names if reading.map else names)
    )


def with_pass_through(stage: Stage, is_output: bool) -> Stage:
    """Lets columns go from a typed table to Arrow or Parquet unread, so that no value of theirs is a fault."""
    from mrcore._jobs.plan.reducers.packing import packed

    stage = stage.with_producers(lambda producer: with_pass_through(producer, False))
    reducer = stage.reducer
    if reducer.uses_all_values or isinstance(reducer, Aggregation):
        return stage
    passable = [can_pass(scan, side.values or ()) for scan, side in zip(stage.scans, reducer.sides, strict=True)]
    if any(passable) and not any(map(any, passable)):
        return stage
    is_whole = is_output and all(map(all, passable))
    if is_whole and isinstance(reducer, RowReducer) and passable[0] and (whole := packed(reducer)):
        reducer = whole
    elif is_whole and has_left_key(reducer) and all(can_pass(stage.scans[0], reducer.sides[0].group_by)):
        reducer = reducer.passing_through()
    else:
        sides = map(with_unread_values, stage.scans, reducer.sides, passable)
        reducer = reducer.replace(sides=tuple(sides))
    return stage._replace(scans=tuple(map(with_names, stage.scans, reducer.records)), reducer=reducer)


def has_left_key(reducer: Reducer) -> TypeGuard[MergeJoin]:
    from mrcore._jobs.plan.reducers.joins import MergeJoin

    return isinstance(reducer, MergeJoin) and reducer.how != "outer"


def can_pass(scan: Scan, values: Expressions) -> list[bool]:
    """Tells of each value whether it is a column that the source can hand over unread."""
    source = None if scan.reading.map or isinstance(scan.source, Upstream) else scan.source
    return [bool(source and one._operator == "column" and source.can_pass_through(one._detail)) for one in values]


def with_unread_values(scan: Scan, side: Side, passable: list[bool]) -> Side:
    from mrcore._formats.batches.types import may_have_faults

    values: list[Any] = list(side.values or ())
    derived = [value for value in values if value._operands]
    used: set[Name] = set(columns_in([*side.group_by, *side.order_by, *derived, *scan.reading.conditions]))
    for place, value in enumerate(values):
        if passable[place] and value._detail not in used and may_have_faults(type_of(value).field):
            values[place] = value.alias(value._name)
            values[place]._detail = PassThroughColumns((value._detail,), False)
    return side._replace(values=tuple(values))
