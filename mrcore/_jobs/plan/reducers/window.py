"""The reducer that adds columns to each row, from its place in its group."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Self

from mrcore._engine.external_sort import Division
from mrcore._expressions.aggregates import folds_of, ranked_by
from mrcore._expressions.binding import refuse_opaque
from mrcore._expressions.lengths import Length
from mrcore._expressions.naming import named_apart
from mrcore._expressions.reading import measured_type, ordered, value
from mrcore._expressions.syntax import Expression, Expressions, constant, signature
from mrcore._formats.columns import Name
from mrcore._jobs.plan.records import Records
from mrcore._jobs.plan.reducers.base import Collecting, Reducer, Reducing, Writing
from mrcore._jobs.plan.reducers.pieces import LargeGroup, Piece
from mrcore._jobs.plan.reducers.rankings import with_ranked_records
from mrcore._jobs.plan.reducers.slots import FoldInput, Slots
from mrcore._native.rows.mapper import Collector

ROW_MARK = constant("")  # In a key, text sorts a group's rows after its ranked records, which have numbers there.


class Window(Reducer):
    added: Expressions = ()  # They join the values, once it is known which those are.

    title = "window"

    @property
    def side_names(self) -> Sequence[str]:
        return [""]

    def expressions(self) -> list[Expression]:
        return [*super().expressions(), *self.added]

    def with_columns(self, names: Sequence[Name]) -> Self:
        return self.with_values(named_apart([*super().with_columns(names).outputs, *self.added])).replace(added=())

    @cached_property
    def _slots(self) -> RowSlots:
        side = self.sides[0]
        return RowSlots(list(map(value, side.group_by)), side.order_by, self.shown_outputs)

    @cached_property
    def records(self) -> tuple[Records, ...]:
        self.sides[0].require_columns()
        records = self.sides[0].records(self._slots.values)
        if ranked := self._slots.ranked:
            keys = *records.keys[: records.group_fields], ROW_MARK, *records.keys[records.group_fields :]
            records = records._replace(keys=keys, ranked=tuple(ranked))
        return (records,)

    def collector(self, at: Collecting) -> Collector:
        if not at.records.ranked:
            return super().collector(at)
        sorter = at.sorter(has_table=True)
        return with_ranked_records(Collector(sorter, at.layout, at.partitioner, True), sorter, at, self._slots.rankings)

    @property
    def division(self) -> Division | None:
        return None if self._slots.ranked else self._slots.division

    def pieces(self, group: LargeGroup) -> Iterable[Piece]:
        from mrcore._jobs.plan.reducers.window_pieces import pieces_of_window

        return pieces_of_window(group, self._slots, self.records[0].layout(group.prefix_size))

    def writing(self, at: Reducing) -> Writing:
        slots, rankings = self._slots, None
        if slots.ranked:
            from mrcore._native.rows.rankings import Rankings
            from mrcore._native.rows.window_rows import GroupRankings

            layout = self.records[0].ranked_layout(at.layouts[0].prefix_size)
            rankings = GroupRankings(Rankings(layout, slots.rankings), layout, slots.counts)
        return slots.writing(at, rankings, drops_ties=False)


class RowSlots(Slots):
    """The slots of a window over rows, whose records carry whatever it turns out to need."""

    def __init__(self, keys: Sequence[Expression], order_by: Expressions, outputs: Sequence[Expression]) -> None:
        super().__init__()
        self._order_by = order_by
        self.keys = list(map(self.carried, keys))
        self.outputs = list(map(self.over_slots, outputs))
        # Each ranking's values are counted in an earlier ranked column: see window_rows.pyx.
        aggregates = [one for one, _ in self.whole_group_rankings]
        counted = [one._operands[0]._then("presence") for one in aggregates]
        distinct = {signature(one): one for one in [*counted, *map(ranked_by, aggregates)]}
        numbers = {key: number for number, key in enumerate(distinct, 1)}
        self.ranked, self.counts = list(distinct.values()), [numbers[signature(one)] for one in counted]
        self.rankings = [
            (place, numbers[signature(ranked_by(one))], one._detail.quantile) for place, one in enumerate(aggregates)
        ]

    def order_for(self, length: Length) -> Expression:
        length.check(measured_type(order := ordered(self._order_by[0])))
        return order

    def inputs_of(self, aggregate: Expression) -> list[FoldInput]:
        if aggregate._detail.kind == "rows":
            return []
        if aggregate._detail.kind not in ("count", "first", "last"):
            refuse_opaque(aggregate._operands[0])
        inputs = []
        for make, taken in folds_of(aggregate):
            is_counted = taken._operator == "presence" and self.is_carried(taken._operands[0])
            inputs.append(FoldInput(make, self.carried(taken._operands[0] if is_counted else taken), is_counted))
        return inputs
