"""The three kinds of task: from a split to sorted runs, from a range of those to output, and from a split to output."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from mrcore._engine.budget import Budget
from mrcore._engine.external_sort import ExternalSort, Range
from mrcore._formats.conventions import Conventions
from mrcore._formats.outputs import OutputFormat, Part
from mrcore._formats.presentations import Presentation, presentation_of
from mrcore._jobs.plan.reducers.base import Collecting, Reducer, Reducing, Statistics
from mrcore._jobs.plan.reducers.pieces import Piece
from mrcore._jobs.plan.reducers.rows import RowReducer
from mrcore._jobs.run.discovery import Returned
from mrcore._jobs.run.functions import Lifecycle, take_counts
from mrcore._jobs.run.scanning import Numbered, Scanner, SeveralSplits, Span, SplitScan
from mrcore._native.base.memory import Buffer
from mrcore._native.keys.partitioning import KeySample, Partitioner
from mrcore._native.rows.mapper import Collector
from mrcore._native.rows.sinks import Sink
from mrcore._native.rows.streaming import SinkCollector
from mrcore._native.sort.sort_buffer import Sorter
from mrcore._scans.audit import Unwritable
from mrcore._scans.opening import MapTask
from mrcore._tuples import NamedTuple
from mrcore._workers.pool import Items, Worker
from mrcore.errors import OutputError


class UserCounts(NamedTuple):
    counts: dict[str, int]


class Begun(NamedTuple):
    """A split's output follows. It is wanted only if the split before ended at this `position`, or this is no guess."""

    part: int
    position: int


class SideCount(NamedTuple):
    rows: int
    unmatched: int
    largest: list[tuple[int, bytes]]  # Each of its few largest groups has its size and its encoded key.

    @classmethod
    def of(cls, rows: int, tally: Any, borrowed: int) -> SideCount:
        largest = [(size - borrowed, key) for size, key in tally.largest if size > borrowed]
        return cls(rows, getattr(tally, "unmatched", 0), largest)


class Written(NamedTuple):
    """What a task has put in one part."""

    part: int
    records: int
    rows: int
    returned: Returned
    defused: int
    kinds: Sequence[frozenset[str]]  # A format that notes them has found these in each column.
    sides: Sequence[SideCount] = ()
    skipped: int = 0
    first_skipped: str | None = None
    counters: Mapping[str, int] = {}


class Work:
    """What a pool of workers does with each task of one phase. It is pickled if they are other processes."""

    def __init__(self, functions: Sequence[Callable[..., Any] | None]) -> None:
        self.lifecycle = Lifecycle(functions)

    def finish(self) -> Iterator[UserCounts]:
        self.lifecycle.tear_down()
        yield UserCounts(take_counts())


class MapWork(Work):
    """Each task yields its progress, and then Scanned."""

    def __init__(
        self,
        scanner: Scanner,
        reducer: Reducer,
        sort: ExternalSort,
        partitioner: Partitioner,
        samples: bool,
        bagged_values: int = 0,
    ) -> None:
        """Bags are bounded only if the workers are few, which they are not on a cluster."""
        super().__init__([scanner.reading.map, *reducer.combiners])
        self._scanner, self._reducer, self._sort = scanner, reducer, sort
        self._partitioner, self._samples, self._bagged_values = partitioner, samples, bagged_values
        self._collectors: dict[int, Collector] = {}  # Each worker keeps its own, with its table, from task to task.

    def __call__(self, task: MapTask | SeveralSplits | Numbered, worker: Worker) -> Items:
        self.lifecycle.set_up()
        collector = self._collectors.pop(worker.number, None) or self._new_collector(worker)
        sample = KeySample() if self._samples else None
        first = self._checking_order(collector)
        scanned = yield from self._scanner.scan(task, first, lambda scan: map_split(scan, first, sample))
        if first is not collector:
            scanned = scanned._replace(span=Span.of(first))
        if scanned.has_fault:
            self._sort.drop_builder(worker)
            collector = first = None  # type: ignore[assignment]  # Its table is freed before the task's last item is taken.
            yield scanned
            return
        collector.finish()
        runs, self._collectors[worker.number] = tuple(self._sort.builder(worker).seal()), collector
        spilled = [run.stored_size for run in runs if run.file]
        counters = {
            "spills": len(spilled),
            "spilled_bytes": sum(spilled),
            "records_shuffled": sum(run.records for run in runs),
        }
        yield scanned._replace(runs=runs, sample=sample, counters={**(scanned.counters or {}), **counters})

    def _checking_order(self, collector: Collector) -> Collector:
        if not self._scanner.records.is_ordered:
            return collector
        from mrcore._native.rows.ordered_rows import OrderCheck

        return OrderCheck(self._scanner.records.order_layout(), collector)

    def _new_collector(self, worker: Worker) -> Collector:
        def sorter(rewrite: Any = None, has_table: bool = False) -> Sorter:
            self._sort.drop_builder(worker)  # A task that was stopped may have left records in it.
            return self._sort.builder(worker, rewrite, has_table=has_table).sorter

        records, room = self._scanner.records, self._sort.budget.combiner_table
        return self._reducer.collector(Collecting(records, self._partitioner, room, sorter, self._bagged_values))


def map_split(scan: SplitScan, collector: Collector, sample: KeySample | None) -> Items:
    collector.begin(scan.task.number, sample)
    yield from scan.steps()


class OutputWork(Work):
    """Its tasks yield chunks in an output's format, and then Written. Python's rows tell their names before those."""

    reducer: Reducer
    format: OutputFormat

    @cached_property
    def _presentations(self) -> list[Presentation]:
        """It is empty if all columns are shown as they are."""
        presentations = [presentation_of(column, self.reducer.form) for column in self.reducer.schema or ()]
        return presentations if any(one.style for one in presentations) else []

    def _presenting(self, sink: Sink) -> Sink:
        """Returns the sink to write to, which shows times of day, durations, UUIDs and bytes as people know them."""
        if not self._presentations:
            return sink
        from mrcore._native.rows.presenting import PresentingSink

        return PresentingSink(self._presentations, sink)

    def _written(self, part: int, records: int, rows: int, returned: Returned, sink: Sink) -> Written:
        return Written(part, records, rows, returned, sink.defused, self.format.kinds_in(sink))

    def _telling_names(self, items: Iterable[Any], results: Any) -> Items:
        has_told = results is None
        for item in items:
            if not has_told and isinstance(item, Buffer) and (returned := Returned.of(self.reducer, results)).names:
                has_told = True
                yield returned
            yield item


class ReduceWork(OutputWork):
    def __init__(
        self, reducer: Reducer, format: OutputFormat, statistics: Sequence[Statistics], prefix_size: int, rules: Rules
    ) -> None:
        super().__init__(reducer.functions)
        self.reducer, self.format, self.statistics = reducer, format, statistics
        self._prefix_size, self._rules, self._memo = prefix_size, rules, dict[str, Any]()

    def __call__(self, task: Range | Piece, worker: Worker) -> Items:
        self.lifecycle.set_up()
        piece = task if isinstance(task, Piece) else Piece.of(task, len(self.reducer.sides))
        yield Part(part := piece.range.partition)
        merges = piece.open()
        layouts, sink = [records.layout(self._prefix_size) for records in self.reducer.records], self.format.sink()
        at = Reducing(
            piece.range,
            worker,
            merges,
            layouts,
            self.statistics,
            self.format,
            self._presenting(sink),
            *self._rules,
            self._memo,
            piece.carry,
        )
        writing = self.reducer.writing(at)
        yield from self._telling_names(writing.items, writing.results)
        yield piece.range._replace(slices=list(piece.slices)).size
        returned = Returned.of(self.reducer, writing.results, writing.frames)
        counts = [max(merge.records - borrowed, 0) for merge, borrowed in zip(merges, piece.borrowed, strict=True)]
        written = self._written(part, sum(counts), writing.rows(), returned, sink)
        tallies = zip(counts, writing.tallies, piece.borrowed, self.reducer.side_names, strict=False)
        sides = [SideCount.of(count, tally, borrowed) for count, tally, borrowed, _ in tallies]
        if writing.window:
            written = written._replace(skipped=writing.window.rows_skipped, first_skipped=writing.window.first_skipped)
        yield written._replace(sides=sides, counters=writing.counters())


class Rules(NamedTuple):
    """What a reduce task needs of a run's options."""

    budget: Budget
    conventions: Conventions
    skips_bad: bool
    tmp: str | None  # None stands for the temporary folder of the machine that runs the task.


class StreamWork(OutputWork):
    """Each split's items start with Begun, and each task's end with Scanned."""

    reducer: RowReducer

    def __init__(self, scanner: Scanner, reducer: RowReducer, format: OutputFormat) -> None:
        super().__init__([scanner.reading.map])
        self._scanner, self.reducer, self.format = scanner, reducer, format

    def __call__(self, task: MapTask | SeveralSplits | Numbered, worker: Worker) -> Items:
        self.lifecycle.set_up()
        first, results = self.reducer.sink_before(self._presenting(sink := self.format.sink()))
        collector, parts = SinkCollector(first, len(self._scanner.records.values)), Counter[int]()

        def drive(scan: SplitScan) -> Items:
            yield Begun(scan.task.part, scan.began)
            yield from self._telling_names(chunks_of(scan, collector, worker), results)
            parts[scan.task.part] += scan.mapper.rows_kept

        scanned = yield from self._scanner.scan(task, collector, drive)
        for part, rows in parts.items():  # A task lies within one part.
            yield self._written(part, rows, rows, Returned.of(self.reducer, results), sink)
        yield scanned


def chunks_of(scan: SplitScan, collector: SinkCollector, worker: Worker) -> Items:
    collector.write_to(chunk := worker.buffer(), worker.chunk_size)
    try:
        for progress in scan.steps():
            yield progress
            if len(chunk) >= worker.chunk_size:
                yield chunk
                collector.write_to(chunk := worker.buffer(), worker.chunk_size)
    except BaseException as error:
        chunk.resize(0)  # The split may be run again, and the worker will then need its buffers.
        worker.give_back(chunk)
        if isinstance(error, OutputError) and not hasattr(error, "__notes__"):
            raise Unwritable(collector.origin, error.args[0]) from None
        raise
    yield chunk
