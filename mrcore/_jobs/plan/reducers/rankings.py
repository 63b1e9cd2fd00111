"""The records from which quantiles and distinct counts are worked out. rankings.pyx has their layout."""

from bisect import bisect_right
from collections.abc import Sequence
from contextlib import closing
from itertools import accumulate
from numbers import Number

from mrcore._engine.budget import MIB, SMALLEST_TABLE
from mrcore._engine.external_sort import chained
from mrcore._expressions.operators import type_of
from mrcore._expressions.syntax import Expression
from mrcore._jobs.plan.records import Records
from mrcore._jobs.plan.reducers.base import Collecting
from mrcore._jobs.plan.reducers.pieces import LargeGroup, Piece
from mrcore._native.rows.fold_combiner import FoldCombiner
from mrcore._native.rows.folds import Sum
from mrcore._native.rows.mapper import Collector
from mrcore._native.sort.merge import Merge
from mrcore._native.sort.sort_buffer import Sorter
from mrcore._workers.pool import Items

MARGIN = 2  # A quantile is made of values no farther than this from its place, however that is rounded.
BAG_TABLE = 16 * MIB  # A larger one would only take fresh memory.

Ranking = tuple[int, int, float | None]  # It has its fold, its ranked value from 1, and its quantile.


def table_size(at: Collecting) -> int:
    """Each kind of record has a combiner of its own."""
    return max(at.table_size // (1 + len(at.records.ranked)), SMALLEST_TABLE)


def with_ranked_records(own: Collector, sorter: Sorter, at: Collecting, rankings: Sequence[Ranking]) -> Collector:
    if not at.records.ranked:
        return own
    from mrcore._native.rows.bag_combiner import BagCombiner
    from mrcore._native.rows.rankings import SeveralCollectors

    common = sorter, at.records.ranked_layout(at.partitioner.prefix_size), at.partitioner, False
    collectors, size, allowance = [own], table_size(at), at.bagged_values // len(rankings)
    for column, value in enumerate(at.records.ranked, 1):
        if allowance and is_bagged(column, value, rankings):
            others = FoldCombiner(size // 2, [Sum()], *common)
            collectors.append(BagCombiner(min(size // 2, BAG_TABLE), allowance, column, others, *common))
        else:
            collectors.append(FoldCombiner(size, [Sum()], *common))
    return SeveralCollectors(collectors)


def is_bagged(column: int, value: Expression, rankings: Sequence[Ranking]) -> bool:
    """Other numbers often repeat, and equal ones may differ in their places. A distinct count needs them in order."""
    type = type_of(value._operands[0] if value._operator == "cast" and value._detail.type is Number else value)
    is_counted = any(own == column and quantile is None for _, own, quantile in rankings)
    return type.is_exact and type.number_kind == "float" and not is_counted


def deciding_pieces(group: LargeGroup, records: Records, rankings: Sequence[Ranking]) -> Piece:
    """Counts a large group's values on all workers. One task then reads just the folds and the quantiles' pieces.

    Its carry has the number of values that each ranking has missed.
    """
    from mrcore._native.rows.rankings import RankedCounts

    def count(merge: Merge) -> Items:
        layout = records.ranked_layout(group.prefix_size)
        counts = RankedCounts(merge, layout, group.prefix_size + len(group.key), len(records.ranked))
        while counts.step():
            yield 0
        yield merge.records, *counts.totals()

    with closing(group.each(count)) as items:
        sizes, values, distinct, bagged = zip(*items, strict=True)
    spans, read = {}, {0}
    for number, (_, column, quantile) in enumerate(rankings):
        if quantile is not None and (ends := list(accumulate(own[column] for own in values)))[-1]:
            place = int(quantile * (ends[-1] - 1))
            # Bagged values are counted as the least, so each may move the place on by one.
            near = max(place - MARGIN, 0), min(place + sum(own[column] for own in bagged) + MARGIN, ends[-1] - 1)
            spans[number] = range(bisect_right(ends, near[0]), bisect_right(ends, near[1]) + 1)
            read.update(spans[number], [bisect_right(ends, 0)])  # The least value's type decides the result's.
    unread = sorted(set(range(len(sizes))).difference(read))
    missed = [
        sum(distinct[at][column] for at in unread)
        if quantile is None
        else sum(values[at][column] for at in unread if number in spans and at < spans[number].start)
        for number, (_, column, quantile) in enumerate(rankings)
    ]

    def opened() -> list[Merge]:
        return [chained(group.pieces[at].open() for at in sorted(read))]

    return Piece(group.whole, group.whole.slices, opened, [-sum(sizes[at] for at in unread)], missed)
