"""The reducer that folds each key's rows into one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, Self

from mrcore._engine.external_sort import Division
from mrcore._expressions.aggregates import Folds, folds_of, ranked_by
from mrcore._expressions.binding import refuse_opaque
from mrcore._expressions.showing import shown
from mrcore._expressions.syntax import Expression, aggregates_in, constant, count, signature
from mrcore._formats.columns import Name
from mrcore._jobs.plan.records import Records
from mrcore._jobs.plan.reducers.base import Change, Collecting, Reducer, Reducing, Statistics, Writing
from mrcore._jobs.plan.reducers.pieces import LargeGroup, Piece
from mrcore._jobs.plan.reducers.rankings import Ranking, deciding_pieces, table_size, with_ranked_records
from mrcore._native.rows.fold_combiner import FoldCombiner
from mrcore._native.rows.folds import Fold
from mrcore._native.rows.mapper import Collector
from mrcore._native.rows.reducers import FoldReducer
from mrcore._native.rows.sinks import Sink
from mrcore._tuples import NamedTuple
from mrcore._workers.pool import Items
from mrcore.errors import BadSum, InputError


class Folding(NamedTuple):
    """How the aggregates are worked out."""

    folds: Folds
    places: dict[Any, range]  # Each aggregate's signature has its folds, of which the first gives the result.
    ranked: list[Expression]
    rankings: list[Ranking]


class Aggregation(Reducer):
    """Its keys are the `group_by`. The `order_by` sorts nothing, and only says which rows are first and last."""

    columns: tuple[int | Expression, ...]  # Each is the place of a key, or is made of aggregates.

    title, has_combiner = "aggregates", True

    @property
    def keys(self) -> list[Expression]:
        return list(self.sides[0].group_by)

    @property
    def _ends_by(self) -> Sequence[Expression]:
        return self.sides[0].order_by

    @property
    def outputs(self) -> Sequence[Any]:
        return [self.keys[column] if isinstance(column, int) else column for column in self.columns]

    @cached_property
    def _shown_keys(self) -> list[Expression]:
        return self.sides[0].shown(self.keys, self.form)

    @cached_property
    def shown_outputs(self) -> Sequence[Any]:
        return [self._shown_keys[one] if isinstance(one, int) else shown(one, self.form) for one in self.columns]

    @cached_property
    def _aggregates(self) -> list[Expression]:
        return aggregates_in(self.shown_outputs)

    @property
    def takes_all_columns(self) -> bool:
        return False

    def expressions(self) -> list[Expression]:
        columns = [column for column in self.columns if not isinstance(column, int)]
        return [*super().expressions(), *(aggregate._operands[0] for aggregate in aggregates_in(columns))]

    def with_columns(self, names: Sequence[Name]) -> Self:
        return self

    def mapped(self, change: Change) -> Self:
        columns = [one if isinstance(one, int) else change(one) for one in self.columns]
        return super().mapped(change).replace(columns=tuple(columns))

    def keeping(self, places: Sequence[int]) -> Self:
        return self.replace(columns=tuple(self.columns[place] for place in places))

    @cached_property
    def _folding(self) -> Folding:
        folding = folds, places, ranked, rankings = Folding([], {}, [], [])
        for aggregate in self._aggregates or [count()]:  # A combiner needs something to fold.
            if aggregate._detail.kind not in ("count", "first", "last"):
                refuse_opaque(aggregate._operands[0])
            start = len(folds)
            folds += folds_of(aggregate, self._ends_by)
            places[signature(aggregate)] = range(start, len(folds))
            if aggregate._detail.is_ranked:
                if signature(value := ranked_by(aggregate)) not in map(signature, ranked):
                    ranked.append(value)
                number = list(map(signature, ranked)).index(signature(value)) + 1
                rankings.append((start, number, aggregate._detail.quantile))
        return folding

    @cached_property
    def records(self) -> tuple[Records, ...]:
        folds, ranked = self._folding.folds, tuple(self._folding.ranked)
        side = self.sides[0]._replace(order_by=()) if self._ends_by else self.sides[0]
        records = side.records([*(value for _, value in folds), *self._shown_keys])
        keys = (*records.keys, constant(0)) if ranked else records.keys
        return (records._replace(keys=keys, folded=len(folds), ranked=ranked),)

    def _folds(self) -> list[Fold]:
        return [make() for make, _ in self._folding.folds]

    def collector(self, at: Collecting) -> Collector:
        sorter = at.sorter(has_table=True)
        folding = FoldCombiner(table_size(at), self._folds(), sorter, at.layout, at.partitioner, False)
        return with_ranked_records(folding, sorter, at, self._folding.rankings)

    def needs_a_task(self, statistics: Sequence[Statistics]) -> bool:
        """Aggregates with no key give a row even for no input, as in SQL."""
        return not self.keys and not statistics[0].records

    @property
    def division(self) -> Division | None:
        """Only ranked records can make a group large, since the others are combined."""
        return Division(keeps_ties=True) if self._folding.ranked else None

    def pieces(self, group: LargeGroup) -> Iterable[Piece]:
        return [deciding_pieces(group, self.records[0], self._folding.rankings)]

    def writing(self, at: Reducing) -> Writing:
        columns = [
            one if isinstance(one, int) else own for one, own in zip(self.columns, self.shown_outputs, strict=True)
        ]
        if all(isinstance(one, int) or one._operator == "aggregate" for one in columns):
            return self._writing(columns, at.sink, at)
        from mrcore._jobs.plan.reducers.slots import Slot, label_of, nodes_for, over_slots
        from mrcore._native.rows.derived_rows import DerivingSink

        given = [*self._shown_keys, *self._aggregates]
        slots = [Slot(label_of(one), place) for place, one in enumerate(given)]
        by_signature = dict(zip(map(signature, given), slots, strict=True))
        outputs = [
            Expression("column", (), slots[one], one)
            if isinstance(one, int)
            else over_slots(one, lambda part: by_signature[signature(part)])
            for one in columns
        ]
        sink = DerivingSink(len(slots), nodes_for(outputs, slots, at), len(self.keys), at.skips_bad, at.sink)
        writing = self._writing([*range(len(self.keys)), *self._aggregates], sink, at)
        return writing._replace(rows=lambda: writing.rows() - sink.rows_skipped, window=sink)

    def _writing(self, columns: Sequence[Any], sink: Sink, at: Reducing) -> Writing:
        """Each of the `columns` is the place of a key, or an aggregate."""
        if self.needs_a_task(at.statistics) and not at.range.partition:
            sink.write_row(chunk := at.worker.buffer(), [0 if one._detail.is_count else None for one in columns])
            return Writing([chunk], lambda: 1)
        folding, rankings = self._folding, None
        if folding.ranked:
            from mrcore._native.rows.rankings import Rankings

            layout = self.records[0].ranked_layout(at.layouts[0].prefix_size)
            rankings = Rankings(layout, folding.rankings, at.carry or ())
        places = [
            len(folding.folds) + one if isinstance(one, int) else folding.places[signature(one)].start
            for one in columns
        ]
        reducer = FoldReducer(self._folds(), rankings, places, at.merges[0], at.layouts[0], sink)
        return Writing(self._naming_bad_sums(reducer, at.worker.chunks), lambda: reducer.rows_out)

    def _naming_bad_sums(self, reducer: FoldReducer, chunks: Callable[..., Items]) -> Items:
        try:
            yield from chunks(reducer.fill)
        except BadSum as error:
            raise InputError(f"column {self._folding.folds[reducer.fold_at_hand][1]._name}: {error.args[0]}") from None
