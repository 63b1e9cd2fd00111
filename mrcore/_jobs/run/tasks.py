"""The two kinds of task: a split to sorted runs, and a range of sorted runs to output."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from mrcore._engine.budget import KIB, MIB
from mrcore._engine.ranges import Range
from mrcore._engine.run_building import RunBuilder
from mrcore._engine.store import Store
from mrcore._formats.base import Clue, Schema, Split
from mrcore._formats.columns import Name
from mrcore._formats.objects import ObjectSplit, object_schema, object_source
from mrcore._formats.outputs import OutputFormat
from mrcore._jobs.plan.operators import NodeBuilder
from mrcore._jobs.plan.stage import Stage
from mrcore._jobs.run.audit import FAULT, clues_of
from mrcore._jobs.run.functions import Lifecycle, take_counts
from mrcore._native.keys.partitioning import KeySample, Partitioner
from mrcore._native.rows.batch import Batch, Source
from mrcore._native.rows.combiner import FIRST_N_LIMIT, FirstCombiner, FoldCombiner
from mrcore._native.rows.mapper import Collector, Mapper
from mrcore._native.rows.named_rows import row_type
from mrcore._native.rows.py_reducer import PythonReducer, combine_rows
from mrcore._native.rows.py_rows import Records, SourceRecords
from mrcore._native.rows.reducers import FirstReducer, FoldReducer, Reducer
from mrcore._native.sort.runs import Run
from mrcore._native.sort.sort_buffer import Sorter
from mrcore._workers.crew import Items, Lane
from mrcore.errors import BadRecord, BadSum, InputError, JobError, abridged

SMALLEST_TABLE, LARGEST_TABLE = 128 * KIB, 128 * MIB


class MapTask(NamedTuple):
    number: int  # of its input
    split: Split
    names: Sequence[Name] | None = None  # the columns that `map` is given, if they are not the plan's


class Mapped(NamedTuple):
    began: int
    ended: int = 0
    clues: Sequence[Clue] = ()  # a fault is among them and is not raised, since the split's start may be a wrong guess
    runs: tuple[Run, ...] = ()
    sample: KeySample | None = None
    counters: dict[str, int] | None = None

    @property
    def has_fault(self) -> bool:
        return any(clue.topic == FAULT for clue in self.clues)


class UserCounts(NamedTuple):
    counts: dict[str, int]


class Work:
    lifecycle: Lifecycle

    def finish(self) -> Iterator[UserCounts]:
        self.lifecycle.tear_down()
        yield UserCounts(take_counts())


class MapWork(Work):
    """Each task yields one Mapped."""

    def __init__(self, plan: Stage, store: Store, partitioner: Partitioner, samples: bool, skips_bad: bool) -> None:
        self.plan, self.store, self.partitioner = plan, store, partitioner
        self.samples, self.skips_bad = samples, skips_bad
        self.lifecycle = Lifecycle([plan.step.map, plan.step.combine])
        first = plan.step.first
        self.combines = bool(plan.folds) or (first is not None and first.rows <= FIRST_N_LIMIT)
        self.table_share = min(store.budget.share // 2, LARGEST_TABLE) if self.combines else 0
        self.table_size = max(self.table_share, SMALLEST_TABLE)

    def __call__(self, task: MapTask, lane: Lane) -> Items:
        self.lifecycle.set_up()
        (builder, collector), lane.kept = lane.kept or self._equip(lane), None
        sample = KeySample() if self.samples else None
        collector.begin(task.number, sample)
        with ExitStack() as stack:
            reading = SplitReading(task, self.plan, self.skips_bad)
            try:
                mapper = reading.open(collector, stack)
                yield from reading.progress(mapper)
            except BadRecord as fault:
                yield Mapped(reading.began, clues=clues_of(task.split, reading.batches, fault))
                fault.with_traceback(None)  # its frames hold the buffers
                return
            ended = reading.position()
        collector.finish()
        runs, lane.kept = tuple(builder.seal()), (builder, collector)
        clues = clues_of(task.split, reading.batches, None)
        yield Mapped(reading.began, ended, clues, runs, sample, reading.counters(mapper))

    def _equip(self, lane: Lane) -> tuple[RunBuilder, Collector]:
        plan, combine = self.plan, self.plan.step.combine
        rewrite = combine and partial(
            combine_rows, plan.call("combine", combine), plan.layout(self.partitioner.label_size)
        )
        builder = RunBuilder(self.store, lane.number, self.store.budget.share - self.table_share, rewrite)
        return builder, self._collector(builder.sorter)

    def _collector(self, sorter: Sorter) -> Collector:
        plan = self.plan
        samples_rows = not (plan.folds or plan.step.first)
        common = (sorter, plan.layout(self.partitioner.label_size), self.partitioner, samples_rows)
        if plan.folds:
            return FoldCombiner(self.table_size, plan.folds, *common)
        if plan.step.first and self.combines:
            return FirstCombiner(self.table_size, plan.step.first.rows, *common)
        return Collector(*common)


class SplitReading:
    """One split on its way to a collector, through the job's `map` function if it has one."""

    def __init__(self, task: MapTask, plan: Stage, skips_bad: bool) -> None:
        self.split, self.plan, self.skips_bad = task.split, plan, skips_bad
        self.names = task.names or plan.input_names
        self.began = 0
        self.input: Source | None = None
        self.batches: list[Batch] = []

    def open(self, collector: Collector, stack: ExitStack) -> Mapper:
        plan, step, schema = self.plan, self.plan.step, self.split.schema
        if not (step.map and isinstance(self.split, ObjectSplit)):
            self.source = self.input = stack.enter_context(self.split.open(self.names))
            self.began = self.position()
        if step.map:
            self.records = self._records(schema)
            schema = object_schema(step.columns, schema.conventions)
            self.source = self.mapped = object_source(self.records, step.map, schema, plan.row_names)
        nodes = NodeBuilder(schema, plan.row_names)
        condition = None if step.where is None else nodes.condition(step.where)
        keys, values = nodes.build_all(plan.keys), nodes.build_all(plan.values)
        columns = nodes.columns() + nodes.build_all(plan.watched)
        mapper = Mapper(self.source, columns, condition, keys, values, collector, self.skips_bad)
        self.batches.append(mapper.batch)
        return mapper

    def _records(self, schema: Schema) -> Records:
        if isinstance(self.split, ObjectSplit):
            return self.split.records()
        assert self.input
        names = self.names
        kind = None if schema.is_scalar else row_type(tuple(names))
        records = SourceRecords(self.input, NodeBuilder(schema, names).columns(), kind, self.skips_bad)
        self.batches.append(records.batch)
        return records

    def progress(self, mapper: Mapper) -> Iterator[int]:
        more, reported = True, 0
        try:
            while more:
                more = mapper.step()
                yield self.source.progress - reported
                reported = self.source.progress
        except Exception as error:
            for record in self.mapped.failed_on if self.plan.step.map else ():
                error.add_note(f"raised by map on {abridged(record)} at {self.split.locate(self.records.origin)}")
            raise

    def position(self) -> int:
        return self.split.position(self.input) if self.input else 0

    def counters(self, mapper: Mapper) -> dict[str, int]:
        takes_objects = self.plan.step.map and not self.input
        return {
            "rows_read": self.records.progress if takes_objects else self.batches[0].rows_read,
            "rows_filtered": mapper.batch.rows_read - mapper.batch.rows_skipped - mapper.rows_kept,
            "rows_skipped": sum(batch.rows_skipped for batch in self.batches),
            "empty_rows": self.input.empty_rows if self.input else 0,
            "empty_values": sum(batch.empty_values for batch in self.batches),
        } | (self.split.passed_over(self.input) if self.input else {})


class Begun(NamedTuple):
    partition: int


class Naming(NamedTuple):
    """The column names that a Python reducer's rows came with."""

    names: tuple[Name, ...] | None = None  # those of the first row that had any
    is_whole: bool = True  # every row had just those

    def then(self, later: "Naming") -> "Naming":
        """Joins two tasks' namings. Each has put its rows in the order of its own first, so those must agree."""
        ours, theirs = self.names or later.names, later.names or self.names
        if ours != theirs and set(ours or ()) == set(theirs or ()):
            raise JobError(f"rows name their columns in different orders, {ours} and {theirs}; give them in one order")
        return Naming(ours, self.is_whole and later.is_whole and ours == theirs)

    @property
    def sure_names(self) -> Sequence[Name] | None:
        return self.names if self.is_whole and all(isinstance(name, str) for name in self.names or ()) else None


class Reduced(NamedTuple):
    partition: int
    records: int
    rows: int
    naming: Naming


class ReduceWork(Work):
    """Each task yields Begun, then chunks of output, then Reduced."""

    def __init__(self, plan: Stage, label_size: int, format: OutputFormat) -> None:
        self.plan, self.label_size, self.format = plan, label_size, format
        self.lifecycle = Lifecycle([plan.step.reduce])

    def __call__(self, task: Range, lane: Lane) -> Items:
        self.lifecycle.set_up()
        reducer = self._reducer(task)
        yield Begun(task.partition)
        try:
            yield from lane.chunks(reducer.fill)
        except BadSum as error:
            if isinstance(reducer, FoldReducer):
                raise InputError(f"column {self.plan.values[reducer.fold_at_hand]._name}: {error}") from None
            raise
        yield task.size
        naming = Naming()
        if isinstance(reducer, PythonReducer) and not self.plan.step.wanted:
            naming = Naming(reducer.names, reducer.are_all_named)
        yield Reduced(task.partition, reducer.merge.records, reducer.rows_out, naming)

    def _reducer(self, task: Range) -> Reducer:
        plan = self.plan
        common = (task.open(), plan.layout(self.label_size), self.format.sink(plan.output_names))
        if plan.folds:
            return FoldReducer(plan.folds, plan.output_columns, *common)
        if plan.reduce:
            return PythonReducer(plan.call("reduce", plan.reduce), plan.step.wanted, *common)
        return FirstReducer(plan.step.first.rows, *common) if plan.step.first else Reducer(*common)
