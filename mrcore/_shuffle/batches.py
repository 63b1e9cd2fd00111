"""Columns into a Shuffle as pairs, and what is then known of its output's columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import repeat
from typing import Any

from mrcore._engine.budget import Budget
from mrcore._engine.external_sort import ExternalSort, Range, SortedRuns
from mrcore._formats.batches.nested_titles import NestedTitles
from mrcore._formats.batches.output import OutputColumns
from mrcore._formats.batches.recognizing import is_arrow, is_columns, open_batches
from mrcore._formats.batches.sources import BatchInput, BatchSlice
from mrcore._formats.batches.types import describe, type_like, unsupported
from mrcore._formats.data_types import DataType
from mrcore._formats.unifying import UnitsDiffer, unify
from mrcore._native.keys.partitioning import KeySample
from mrcore._native.keys.py_keys import desc
from mrcore._native.pairs.shuffle_batches import PairCollector, PairRows, RawCollector
from mrcore._native.pairs.shuffle_codec import RawCodec
from mrcore._native.rows.comparable import DATES, DATETIMES, ZONED_DATETIMES
from mrcore._native.rows.expressions import InputColumn
from mrcore._native.rows.mapper import Collector, Mapper
from mrcore._native.rows.row_layout import Layout
from mrcore._native.rows.sinks import PackedSink
from mrcore._native.sort.grouping import ALL_FIELDS
from mrcore._native.sort.sort_buffer import Sorter
from mrcore._tuples import NamedTuple
from mrcore._workers.pool import Items, Worker
from mrcore.errors import BadRecord, InputError

TIMES = {DATES, DATETIMES, ZONED_DATETIMES}


class PairColumns(NamedTuple):
    """The columns that pairs have come from."""

    keys: list[DataType]
    values: list[DataType]

    def joined(self, other: PairColumns) -> PairColumns:
        """Durations are counts of their unit, and dates sort apart from times, so neither may change."""
        return PairColumns(agreed(self.keys, other.keys), agreed(self.values, other.values))

    def after(self, has_other_pairs: bool, combines: bool) -> PairColumns:
        """Pairs that came from no batch, and a combiner's values, may be of any type."""
        keys = agreed(self.keys, []) if has_other_pairs else self.keys
        values = agreed(self.values, [DataType.unknown("value")]) if has_other_pairs or combines else self.values
        return PairColumns(keys, values)


def expected_output(columns: PairColumns | None) -> tuple[OutputColumns, bool]:
    """Returns the output's columns, and whether the pairs have values to show."""
    if columns is None:
        return OutputColumns(None), True
    return OutputColumns([*columns.keys, *columns.values]), bool(columns.values)


def agreed(first: list[DataType], second: list[DataType]) -> list[DataType]:
    """Returns the first's columns, if it has any, with types that hold the second's values too."""
    if not first or len(first) != len(second):
        return [column._replace(is_exact=False) for column in first or second]
    columns = []
    for ours, theirs in zip(first, second, strict=True):
        families = {ours.family, theirs.family}
        try:
            if len(families & TIMES) > 1:
                raise UnitsDiffer
            columns.append(unify(ours, theirs))
        except UnitsDiffer:
            kinds = f"{describe(theirs.field)}, but was {describe(ours.field)} in earlier batches"
            raise InputError(f"column {theirs.field.name} is {kinds}; convert them to one unit") from None
    return columns


class Loading:
    """One call of `add_batches`."""

    def __init__(self, input: BatchInput, key: Any, value: Any, codec: RawCodec, number: int) -> None:
        self._input, self._codec, self._number = input, codec, number
        self._titles, terms = NestedTitles([field.name for field in input.fields], "", input.field), as_list(key)
        input.gather_categories()
        self._keys = [self._place(term.value if isinstance(term, desc) else term) for term in terms]
        for column in map(self._type, self._keys):
            if column.is_opaque:
                raise unsupported(column.field, " for a key")
        others = [place for place in range(len(input.fields) - input.row_labels) if place not in self._keys]
        self._values = others if value is None else [self._place(name) for name in as_list(value)]
        self._scalars = not isinstance(key, list | tuple), value is not None and not isinstance(value, list | tuple)
        descending = [isinstance(term, desc) for term in terms]
        group_fields = len(terms) if codec.group_fields == ALL_FIELDS else codec.group_fields
        if type(codec) is RawCodec:
            if descending != [False] or len(self._values) > 1:
                raise ValueError("a raw shuffle takes one column of bytes as its key, and at most one as its value")
        elif group_fields > len(terms):
            raise ValueError(f"the shuffle groups on {group_fields} fields, but `key` has {len(terms)}")
        self._layout = Layout(codec.prefix_size, descending, group_fields, [-1] * len(self._values))

    def _place(self, name: Any) -> int:
        titles = [field.name for field in self._input.fields]
        if isinstance(name, str) and titles.count(name) == 1:
            return titles.index(name)
        if isinstance(name, int) and 0 <= name < len(titles):
            return name
        if isinstance(name, str) and (inner := self._titles.matches(name)) and inner[0] >= len(titles):
            return inner[0]
        if not isinstance(name, str | int):
            raise TypeError(f"a column is a name or a position from 0, not {name!r}")
        labels = ", ".join(map(self._input.label, range(len(titles))))
        raise InputError(f"the input has {titles.count(str(name)) or 'no'} columns {name!r}; its columns are {labels}")

    def _type(self, place: int) -> DataType:
        return type_like(self._titles.field(place))

    def columns(self) -> PairColumns:
        return PairColumns(list(map(self._type, self._keys)), list(map(self._type, self._values)))

    def batch_slices(self, budget: Budget) -> Iterator[BatchSlice]:
        paths = [self._titles.path(place) for place in [*self._keys, *self._values]]
        return self._input.batch_slices(paths, repeat(budget.input_chunk), 2 * budget.workers + 1)

    def load(self, batch_slice: BatchSlice, sorter: Sorter, sample: KeySample | None) -> Iterator[int]:
        """Yields now and then, as a pool's task does."""
        common = (sorter, self._layout, self._codec.partitioner, True)
        collector: Collector
        if type(self._codec) is RawCodec:
            collector = RawCollector(self._codec.group_fields, *common)
        else:
            collector = PairCollector(*self._scalars, *common)
        collector.begin(self._number, sample)
        nodes = [InputColumn(label, column) for column, label in enumerate(batch_slice.labels)]
        mapper = Mapper(
            batch_slice.open(), [], [], nodes[: len(self._keys)], nodes[len(self._keys) :], collector, False
        )
        try:
            while mapper.step():
                yield 0
        except BadRecord as fault:
            raise InputError(f"row {fault.origin}: {fault.cause}") from None

    def sort(self, batch_slices: Iterator[BatchSlice], sort: ExternalSort) -> None:
        """Loads the batch slices on every core."""

        def fill(batch_slice: BatchSlice, sorter: Sorter) -> Items:
            sample = self._codec.sample and KeySample()
            yield from self.load(batch_slice, sorter, sample)
            yield sample

        with closing(sort.collect(fill, batch_slices)) as samples:
            for sample in samples:
                if self._codec.sample:
                    self._codec.sample.update(sample)


def open_source(source: Any) -> BatchInput | None:
    """Returns None for a series of no batches."""
    if is_arrow(source) or is_columns(source):
        return open_batches(source)
    rest = iter(source)
    for first in rest:
        if not is_arrow(first):
            raise TypeError(f"add_batches takes NumPy arrays or Arrow data, not a {type(source).__name__}")
        return open_batches(first, rest)
    return None


def as_list(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) else [given]


def packed_rows(runs: SortedRuns, partition: int, codec: RawCodec, has_values: bool) -> Items:
    """Yields one partition's rows in chunks, merged on every core."""

    def work(task: Range, worker: Worker) -> Items:
        return worker.chunks(PairRows(task.open(), codec, PackedSink(), has_values).fill)

    return runs.merge(work, runs.ranges(only=partition), is_last=False)
