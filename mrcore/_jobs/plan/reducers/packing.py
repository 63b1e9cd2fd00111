"""The reducers whose rows go from a typed table to Arrow or Parquet, each packed in one cell at which nothing looks."""

from __future__ import annotations

from functools import cached_property

from mrcore._expressions.syntax import packed_row, signature
from mrcore._formats.batches.pass_through import PassThroughLayout
from mrcore._jobs.plan.records import Records
from mrcore._jobs.plan.reducers.base import Collecting, Reducer, Reducing, Writing
from mrcore._jobs.plan.reducers.partitioned import Partitioned, in_parts
from mrcore._jobs.plan.reducers.rows import PassThrough, RowReducer, TopN
from mrcore._native.columns.pass_through import PassThroughRows
from mrcore._native.rows.mapper import BareCollector, Collector
from mrcore._native.sort.merge import Merge


class Packing(RowReducer):
    pass_through: PassThroughLayout

    @cached_property
    def records(self) -> tuple[Records, ...]:
        row = packed_row([self.outputs[place] for place in self.pass_through.packed])
        return (super().records[0]._replace(values=(row,), is_bare=True),)

    def collector(self, at: Collecting) -> Collector:
        return BareCollector(at.sorter(), at.layout, at.partitioner, True)

    def writing_all(self, records: Merge, at: Reducing) -> Writing:
        rows = self._rows(records, at.layouts[0].prefix_size)
        return Writing(at.format.passed_through(rows, at.worker), lambda: rows.rows_out)

    def _rows(self, records: Merge, prefix_size: int) -> PassThroughRows:
        return self.pass_through.rows(records, prefix_size)


class PackedColumns(Packing, PassThrough):
    pass


class PackedPartitioned(Packing, Partitioned):
    """Where nothing orders a folder's rows, they are sorted in bundles."""

    def collector(self, at: Collecting) -> Collector:
        if self.sides[0].order_by:
            return super().collector(at)
        from mrcore._native.columns.row_bundles import BundleCombiner

        [null_row] = self.pass_through.null_rows
        return BundleCombiner(at.table_size, null_row, at.sorter(has_table=True), at.layout, at.partitioner, False)

    def writing(self, at: Reducing) -> Writing:
        (rows := self._rows(at.merges[0], at.layouts[0].prefix_size)).by_group(self.records[0].group_fields)
        fill = rows.fill if self.sides[0].order_by else rows.unbundle
        folders = ((key, at.worker.chunks(fill)) for key in iter(rows.next_group, None))
        return Writing(in_parts(folders, at), lambda: rows.rows_out)


class PackedTopN(Packing, TopN):
    def writing(self, at: Reducing) -> Writing:
        return self.writing_all(at.merges[0], at)

    def _rows(self, records: Merge, prefix_size: int) -> PassThroughRows:
        (rows := super()._rows(records, prefix_size)).keep_first(self.rows, self.records[0].group_fields)
        return rows


def packed(reducer: Reducer) -> Reducer | None:
    """Returns None if the reducer needs its rows' cells, as the first rows' combiner does before a sort."""
    values, keys = list(map(signature, reducer.outputs)), list(map(signature, reducer.records[0].keys))
    first_key = values.index(keys[0]) if keys and keys[0] in values else None
    layout = PassThroughLayout.of([column.field for column in reducer.schema or ()], first_key)
    common = {"sides": reducer.sides, "form": reducer.form, "pass_through": layout}
    if isinstance(reducer, TopN):
        return PackedTopN(rows=reducer.rows, **common) if reducer.sides[0].is_presorted else None  # type: ignore[arg-type]
    return PackedPartitioned(**common) if isinstance(reducer, Partitioned) else PackedColumns(**common)  # type: ignore[arg-type]
