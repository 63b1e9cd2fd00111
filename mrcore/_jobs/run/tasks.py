"""The two kinds of task: a split to sorted runs, and a range of sorted runs to output."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from mrcore._engine.budget import SMALLEST_TABLE
from mrcore._engine.external_sort import ExternalSort, Range
from mrcore._formats.base import Clue, Schema, Split
from mrcore._formats.column_types import ColumnType
from mrcore._formats.columns import Name
from mrcore._formats.conventions import Conventions
from mrcore._formats.objects import ObjectSplit, object_schema, object_source
from mrcore._formats.outputs import OutputFormat
from mrcore._jobs.plan.operators import NodeBuilder
from mrcore._jobs.plan.stage import Intake, Stage
from mrcore._jobs.run.audit import FAULT, clues_of
from mrcore._jobs.run.functions import Lifecycle, take_counts
from mrcore._native.base.memory import Buffer
from mrcore._native.keys.partitioning import KeySample, Partitioner
from mrcore._native.rows.batch import Batch, Source
from mrcore._native.rows.combiner import FIRST_N_LIMIT, FirstCombiner, FoldCombiner
from mrcore._native.rows.mapper import Collector, Mapper
from mrcore._native.rows.named_rows import row_type
from mrcore._native.rows.py_reducer import PythonReducer, combine_rows
from mrcore._native.rows.py_rows import ObjectSource, Records, SourceRecords
from mrcore._native.rows.reducers import FirstReducer, FoldReducer, Reducer
from mrcore._native.rows.reshaping import CastingSink
from mrcore._native.sort.runs import Run
from mrcore._workers.crew import Items, Lane
from mrcore.errors import BadRecord, BadSum, InputError, JobError, abridged


class MapTask(NamedTuple):
    number: int  # This is the number of its input.
    split: Split
    names: Sequence[Name] | None = None  # These are the columns for `map`, if they are not the intake's.


class Mapped(NamedTuple):
    began: int
    ended: int = 0
    clues: Sequence[Clue] = ()  # A fault is among them and is not raised, since the split's start may be a wrong guess.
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
    """Each task yields its progress, and then one Mapped."""

    def __init__(
        self, intake: Intake, sort: ExternalSort, partitioner: Partitioner, samples: bool, skips_bad: bool
    ) -> None:
        self.intake, self.sort, self.partitioner = intake, sort, partitioner
        self.samples, self.skips_bad = samples, skips_bad
        self.lifecycle = Lifecycle([intake.step.map, intake.step.combine])
        self._collectors: dict[int, Collector] = {}  # Each worker keeps its own, with its table, from task to task.

    def __call__(self, task: MapTask, lane: Lane) -> Items:
        self.lifecycle.set_up()
        collector = self._collectors.pop(lane.number, None) or self._new_collector(lane)
        sample = KeySample() if self.samples else None
        collector.begin(task.number, sample)
        with ExitStack() as stack:
            reading = SplitReading(task, self.intake, self.skips_bad)
            try:
                mapper = reading.open(collector, stack)
                yield from reading.progress(mapper)
            except BadRecord as fault:
                self.sort.drop_builder(lane)
                fault.with_traceback(None)  # Its frames hold the buffers.
                yield Mapped(reading.began, clues=clues_of(task.split, reading.batches, fault))
                return
            ended = reading.position()
        collector.finish()
        runs, self._collectors[lane.number] = tuple(self.sort.builder(lane).seal()), collector
        spilled = [run.stored_size for run in runs if run.file]
        counters = reading.counters(mapper) | {"spills": len(spilled), "spilled_bytes": sum(spilled)}
        counters["records_shuffled"] = sum(run.records for run in runs)
        yield Mapped(reading.began, ended, clues_of(task.split, reading.batches, None), runs, sample, counters)

    def _new_collector(self, lane: Lane) -> Collector:
        """It gets a new builder, since a task that was stopped may have left records in the last."""
        intake, first, combine = self.intake, self.intake.step.first, self.intake.step.combine
        layout, table_size = intake.layout(self.partitioner.label_size), self.sort.budget.combiner_table
        rewrite = combine and partial(combine_rows, intake.call("combine", combine), layout)
        keeps_first = first is not None and first.rows <= FIRST_N_LIMIT
        self.sort.drop_builder(lane)
        builder = self.sort.builder(lane, rewrite, has_table=bool(intake.folds) or keeps_first)
        common = builder.sorter, layout, self.partitioner, not (intake.folds or first)
        if intake.folds:
            return FoldCombiner(max(table_size, SMALLEST_TABLE), [make() for make in intake.folds], *common)
        if first and keeps_first:
            return FirstCombiner(max(table_size, SMALLEST_TABLE), first.rows, *common)
        return Collector(*common)


class SplitReading:
    """One split on its way to a collector, through the job's `map` function if it has one."""

    def __init__(self, task: MapTask, intake: Intake, skips_bad: bool) -> None:
        self.split, self.intake, self.skips_bad = task.split, intake, skips_bad
        self.input_number = task.number
        self.names = task.names or intake.input_names
        self.began = 0
        self.input: Source | None = None  # It is None if `map` is given Python objects as they are.
        self.source: Source
        self.mapped: ObjectSource | None = None
        self.batches: list[Batch] = []

    def open(self, collector: Collector, stack: ExitStack) -> Mapper:
        intake, step, schema = self.intake, self.intake.step, self.split.schema
        if not (step.map and isinstance(self.split, ObjectSplit)):
            self.source = self.input = stack.enter_context(self.split.open(schema.stored(self.names)))
            self.began = self.position()
        if step.map:
            self.records = self._records(schema)
            schema = object_schema(step.columns, schema.conventions)
            self.source = self.mapped = object_source(self.records, step.map, schema, intake.row_names)
        nodes = NodeBuilder(schema, intake.row_names, self.input_number)
        condition = None if step.where is None else nodes.condition(step.where)
        keys, values = nodes.build_all(intake.keys), nodes.build_all(intake.values)
        columns = nodes.columns() + nodes.build_all(intake.watched)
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
            for record in self.mapped.failed_on if self.mapped else ():
                error.add_note(f"raised by map on {abridged(record)} at {self.split.locate(self.records.origin)}")
            raise

    def position(self) -> int:
        return self.split.position(self.input) if self.input else 0

    def counters(self, mapper: Mapper) -> dict[str, int]:
        takes_objects = not self.input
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

    names: tuple[Name, ...] | None = None  # They are those of the first row that had any.
    is_whole: bool = True  # Every row had just those.

    def then(self, later: "Naming") -> "Naming":
        """Joins two tasks' namings. Each has put its rows in the order of its own first, so those must agree."""
        ours, theirs = self.names or later.names, later.names or self.names
        if ours != theirs and set(ours or ()) == set(theirs or ()):
            raise JobError(
                f"rows name their columns in different orders, {ours} and {theirs}; name them with `returns=`"
            )
        return Naming(ours, self.is_whole and later.is_whole and ours == theirs)

    @property
    def columns(self) -> list[ColumnType] | None:
        are_sure = self.names and self.is_whole and all(isinstance(name, str) for name in self.names)
        return [ColumnType.unknown(str(name)) for name in self.names or ()] if are_sure else None


class Reduced(NamedTuple):
    partition: int
    records: int
    rows: int
    naming: Naming


class ReduceWork(Work):
    """Each task yields Begun, its rows' Naming if they have names, chunks of output, its progress, and Reduced."""

    def __init__(self, stage: Stage, label_size: int, format: OutputFormat) -> None:
        self.stage, self.label_size, self.format = stage, label_size, format
        self.lifecycle = Lifecycle([stage.step.reduce])

    def __call__(self, task: Range, lane: Lane) -> Items:
        self.lifecycle.set_up()
        reducer = self._reducer(task)
        has_told = False
        yield Begun(task.partition)
        try:
            for item in lane.chunks(reducer.fill):
                if isinstance(item, Buffer) and not has_told and (has_told := bool(self._naming(reducer).names)):
                    yield self._naming(reducer)
                yield item
        except BadSum as error:
            assert isinstance(reducer, FoldReducer)
            raise InputError(f"column {self.stage.inputs[0].values[reducer.fold_at_hand]._name}: {error}") from None
        yield task.size
        yield Reduced(task.partition, reducer.merge.records, reducer.rows_out, self._naming(reducer))

    def _naming(self, reducer: Reducer) -> Naming:
        if isinstance(reducer, PythonReducer) and not self.stage.step.wanted:
            return Naming(reducer.names, reducer.are_all_named)
        return Naming()

    def _reducer(self, task: Range) -> Reducer:
        [intake], step = self.stage.inputs, self.stage.step
        sink = self.format.sink(self.stage.names)
        if step.returns:
            returned = object_schema(step.returns, Conventions())
            sink = CastingSink(NodeBuilder(returned, returned.names).columns(), sink)
        common = task.open(), intake.layout(self.label_size), sink
        if intake.folds:
            return FoldReducer([make() for make in intake.folds], self.stage.places, *common)
        if intake.reduce:
            return PythonReducer(
                intake.call("reduce", intake.reduce), step.wanted, step.is_table or bool(step.returns), *common
            )
        return FirstReducer(step.first.rows, *common) if step.first else Reducer(*common)
