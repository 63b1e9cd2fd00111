"""The second kind of task, which turns a range of sorted runs into output."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from mrcore._engine.budget import Budget
from mrcore._engine.external_sort import Range
from mrcore._formats.conventions import Conventions
from mrcore._formats.objects import object_schema
from mrcore._formats.outputs import OutputFormat
from mrcore._jobs.plan.frames import Frames
from mrcore._jobs.plan.operators import NodeBuilder
from mrcore._jobs.plan.stage import Stage
from mrcore._jobs.run.functions import Lifecycle
from mrcore._jobs.run.naming import Naming
from mrcore._jobs.run.tasks import Work
from mrcore._native.base.memory import Buffer
from mrcore._native.rows.py_reducer import GroupResults
from mrcore._native.rows.py_results import ResultWriter
from mrcore._native.rows.reducers import FirstReducer, FoldReducer, Reducer
from mrcore._native.rows.reshaping import CastingSink
from mrcore._native.sort.merge import Merge
from mrcore._workers.crew import Items, Lane
from mrcore.errors import BadSum, InputError

if TYPE_CHECKING:
    from mrcore._jobs.run.frames import FrameCalls


class Begun(NamedTuple):
    partition: int


class Reduced(NamedTuple):
    partition: int
    records: int
    rows: int
    naming: Naming


class ReduceWork(Work):
    """Each task yields Begun, its rows' Naming if they have names, chunks of output, its progress, and Reduced."""

    def __init__(self, stage: Stage, label_size: int, format: OutputFormat, budget: Budget) -> None:
        self.stage, self.label_size, self.format, self.budget = stage, label_size, format, budget
        self.function = stage.step.reduce
        self.lifecycle = Lifecycle([self.function.function if isinstance(self.function, Frames) else self.function])

    def __call__(self, task: Range, lane: Lane) -> Items:
        self.lifecycle.set_up()
        yield Begun(task.partition)
        merge, has_told = task.open(), False
        if self.stage.passes_records:
            yield from self.format.carried(merge, lane)
            yield from (task.size, Reduced(task.partition, merge.records, merge.records, Naming()))
            return
        reducer = self._reducer(merge)
        try:
            for item in lane.chunks(reducer.fill):
                if isinstance(item, Buffer) and not has_told and (has_told := bool(self._naming(reducer).names)):
                    yield self._naming(reducer)
                yield item
        except BadSum as error:
            assert isinstance(reducer, FoldReducer)
            raise InputError(f"column {self.stage.inputs[0].values[reducer.fold_at_hand]._name}: {error}") from None
        yield task.size
        naming = self._naming(reducer)
        if isinstance(self.function, Frames):
            returned = self._frames.returned
            naming = naming._replace(types=returned.types, has_plain_rows=returned.has_plain_rows)
        yield Reduced(task.partition, merge.records, reducer.rows_out, naming)

    @cached_property
    def _frames(self) -> FrameCalls:
        from mrcore._jobs.run.frames import FrameCalls

        assert isinstance(self.function, Frames)
        return FrameCalls(self.function, self.stage.inputs, self.label_size, self.budget)

    def _naming(self, reducer: Reducer | ResultWriter) -> Naming:
        if isinstance(reducer, ResultWriter) and not self.stage.step.wanted:
            return Naming(reducer.names, reducer.are_all_named)
        return Naming()

    def _reducer(self, merge: Merge) -> Reducer | ResultWriter:
        [intake], step = self.stage.inputs, self.stage.step
        sink, layout = self.format.sink(self.stage.names), intake.layout(self.label_size)
        if step.returns:
            returned = object_schema(step.returns, Conventions())
            sink = CastingSink(NodeBuilder(returned, returned.names).columns(), sink)
        if isinstance(intake.reduce, Frames):
            return ResultWriter(self._frames.results(merge), step.wanted, True, sink)
        if intake.reduce:
            results = GroupResults(intake.call("reduce", intake.reduce), merge, layout)
            return ResultWriter(results, step.wanted, step.is_table or bool(step.returns), sink)
        if intake.folds:
            return FoldReducer([make() for make in intake.folds], self.stage.places, merge, layout, sink)
        return FirstReducer(step.first.rows, merge, layout, sink) if step.first else Reducer(merge, layout, sink)
