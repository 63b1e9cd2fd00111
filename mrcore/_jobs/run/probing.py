"""A join that is done within a scan: the left rows probe a table, and what they give goes on to the next stage."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from heapq import nlargest
from operator import itemgetter

from mrcore._engine.external_sort import ExternalSort, Range, SortedRuns
from mrcore._formats.objects import UpstreamRows
from mrcore._jobs.plan.reducers.base import Statistics
from mrcore._jobs.plan.reducers.joins import MergeJoin
from mrcore._jobs.plan.stages import Reading
from mrcore._native.columns.model import ColumnStatistics
from mrcore._native.rows.lookups import JoinedRows, LookupTable, Probe
from mrcore._native.rows.mapper import Mapper
from mrcore._native.rows.row_layout import Layout
from mrcore._native.rows.sides import Side
from mrcore._native.sort.grouping import NOTED_GROUPS, natural_prefix
from mrcore._tuples import NamedTuple
from mrcore._workers.pool import Items, Pool, Worker

GROUP_HEADER = 20


class HeldTable:
    """A lookup table, and its room in the budget."""

    def __init__(self, table: LookupTable, largest: list[tuple[int, bytes]], set_aside: Callable[[int], None]) -> None:
        self.table: LookupTable | None = table
        self.largest, self._set_aside = largest, set_aside
        set_aside(table.size)

    @classmethod
    def of(cls, runs: SortedRuns, layout: Layout, sort: ExternalSort, pool: Pool) -> HeldTable | None:
        """Takes the place of a side's runs. Returns None, and leaves those as they are, if it would not fit."""
        limit = sort.budget.lookup_table(runs.room_when_released)
        if runs.size > limit:
            return None
        width, largest = layout.values - layout.group_fields, list[tuple[int, bytes]]()

        def fill(records: Range, _: Worker) -> Items:
            part = LookupTable(limit, width, records.size + GROUP_HEADER * records.size * runs.records // runs.size)
            side = Side(records.open(), layout)
            while part.fill(side):
                yield 0
            yield part, side.largest

        table = LookupTable(limit, width, runs.size + GROUP_HEADER * runs.records)
        ranges = runs.ranges(partial(natural_prefix, prefix_size=layout.prefix_size, fields=layout.group_fields))
        with closing(runs.merge(fill, ranges, pool, is_last=False)) as parts:
            for part, own_largest in parts:
                table.extend(part)
                if not table.fits:
                    return None
                largest = nlargest(NOTED_GROUPS, largest + own_largest, itemgetter(0))
        runs.release()
        table.index()
        return cls(table, largest, sort.set_aside)

    def release(self) -> None:
        if self.table:
            self._set_aside(-self.table.size)
        self.table = None


class Probing(NamedTuple):
    join: MergeJoin
    held: HeldTable
    right: Statistics
    rows: UpstreamRows  # The next stage takes these of the join's columns,
    reading: Reading  # and does this with them.

    def probe(self) -> Probe:
        assert self.held.table
        return Probe(self.held.table, self.join.records[0].layout(0))

    def source(self, left: Mapper) -> JoinedRows:
        return JoinedRows(self.join.how, left, [self.rows.fields[name] for name in self.reading.source_names])

    def finish(self, columns: Sequence[ColumnStatistics]) -> tuple[Sequence[ColumnStatistics], dict[str, int]]:
        """Checks the left's keys, whose statistics come first, and frees the table. Returns the others, and counts."""
        table, own = self.held.table, self.join.records[0].surveyed_keys
        assert table
        self.held.release()
        self.join.check([Statistics(0, columns[:own]), self.right])
        return columns[own:], {"right_rows": table.rows, "right_unmatched": table.unmatched()}
