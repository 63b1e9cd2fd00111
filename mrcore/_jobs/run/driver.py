"""Running a chain of jobs on this machine."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain, zip_longest
from typing import Any, Self

from mrcore._engine.budget import KIB, MIB, Budget
from mrcore._engine.merging import merge_workers, narrow
from mrcore._engine.ranges import cut_ranges
from mrcore._engine.store import Store
from mrcore._engine.sweeping import last_merge
from mrcore._formats.base import Sizing
from mrcore._formats.columns import Name
from mrcore._formats.objects import IterableTable, UpstreamTable
from mrcore._formats.outputs import OutputFormat
from mrcore._io.parts import write_parts
from mrcore._jobs.plan.stage import Stage, Step
from mrcore._jobs.run.audit import Audit
from mrcore._jobs.run.inputs import JobInput, TableInput, declared_input, open_job_input
from mrcore._jobs.run.options import Options
from mrcore._jobs.run.result import Result, phase
from mrcore._jobs.run.tasks import Begun, Mapped, MapTask, MapWork, Naming, Reduced, ReduceWork, UserCounts
from mrcore._native.base.memory import Buffer
from mrcore._native.keys.partitioning import KeySample, Partitioner
from mrcore._native.rows.sinks import PackedSink, Sink
from mrcore._native.sort.grouping import natural_prefix
from mrcore._native.sort.merge import Merge
from mrcore._native.sort.runs import ChunkReader, Run
from mrcore._workers.crew import Crew, Progress

Chunks = Generator[tuple[int, Buffer], None, None]  # each with its partition, and valid until the next is asked for


class Packed(OutputFormat):
    """Rows for the next job or for Python."""

    def sink(self, names: Sequence[Name] | None) -> Sink:
        return PackedSink()


class Shuffled:
    """A job's records, sorted."""

    def __init__(self, plan: Stage, runs: list[Run], label_size: int, split_keys: list[bytes]) -> None:
        self.plan, self.runs, self.label_size, self.split_keys = plan, runs, label_size, split_keys


class Execution:
    """Opening one finds the input. Then read `output`, or call `write_parts`. Spark's replaces those two."""

    def __init__(self, steps: Sequence[Step], inputs: Any, options: Options) -> None:
        self.options, self.result = options, Result()
        self.steps = [
            step._replace(wanted=tuple(declared_input(after)) or None) if after else step
            for step, after in zip_longest(steps, steps[1:])
        ]
        self.later: list[tuple[Stage, UpstreamTable]] = []  # the jobs after the first that have begun, and their inputs
        self.naming = Naming()  # of the rows of the latest reduce phase
        self.cancelled = threading.Event()
        self.budget = Budget(options.memory, options.threads)
        with ExitStack() as stack:
            self.store = stack.enter_context(Store(self.budget, options.tmp))
            self.input = open_job_input(self.steps[0], inputs, options.conventions, stack)
            self._stack = stack.pop_all()
        self._processes: Crew | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()

    def want(self, names: Sequence[Name]) -> None:
        """Has rows that name their columns, from the last job's Python reducer, put in this order."""
        self.steps[-1] = self.steps[-1]._replace(wanted=tuple(names))
        if len(self.steps) == 1:
            self.input.plan.step = self.input.plan.step._replace(wanted=tuple(names))

    def follow(self, step: Step, before: Stage, rows: list[Run]) -> TableInput:
        """Plans a job on the rows of the one before."""
        names = before.output_names or self.naming.sure_names
        table = UpstreamTable(rows, names, declared_input(step), self.options.conventions, before.typed_places)
        source = TableInput(step, table)
        table.pick(source.plan.input_names)
        self.later.append((source.plan, table))
        return source

    def shuffle(self) -> Shuffled:
        """Runs everything but the last job's reduce phase."""
        source = self.input
        if source.plan.step.calls_python() or any(step.calls_python() or step.build for step in self.steps[1:]):
            self._start_processes()
        for step in self.steps[1:]:
            before = self._shuffle(source, Partitioner(1), 1)
            rows = self.keep(self._reduce(before, Packed()))
            self.store.release(before.runs)
            before.runs.clear()
            source = self.follow(step, before.plan, rows)
        ranges = self.options.reducers if self.options.total_order else 1
        return self._shuffle(source, self.options.make_partitioner(), ranges)

    def output(self, format: OutputFormat) -> Chunks:
        """All but the last reduce phase has run when this returns."""
        return self._stack.enter_context(closing(self._reduce(self.shuffle(), format)))

    def write_parts(self, paths: Sequence[str], format: OutputFormat) -> None:
        write_parts(self.output(format), paths, format, self.budget.workers)

    def _shuffle(self, source: JobInput, partitioner: Partitioner, ranges: int) -> Shuffled:
        plan, step, table = source.plan, source.plan.step, getattr(source, "table", None)
        # Items go to workers whole, so that a class from the caller's script goes with them.
        in_python = bool(step.map or step.combine or (step.reduce and isinstance(table, IterableTable)))
        chunk = min(max(self.budget.share // 16, 128 * KIB), 8 * MIB)
        sizing = Sizing(self.budget.workers, 64 * KIB if in_python else min(chunk, 4 * MIB), chunk, exact=in_python)
        work = MapWork(plan, self.store, partitioner, ranges > 1, self.options.skip_bad_records)
        runs: list[Run] = []
        sample, audit = KeySample(), Audit()
        with (
            phase(self.result, "map", source.size, self.options.progress) as progress,
            closing(self._map(self._crew(in_python), work, source.tasks(sizing), progress)) as results,
        ):
            for task, mapped in results:
                audit.accept(task.number, mapped.clues, task.split.locate)
                self._count(mapped, is_first=source is self.input)
                runs += mapped.runs
                if mapped.sample:
                    sample.update(mapped.sample)
        self.result.warnings += source.warnings
        audit.report_to(self.result)
        if isinstance(table, UpstreamTable):
            self.store.release(table.runs)
            table.runs.clear()
        with phase(self.result, "merge", None, False):
            runs = narrow(runs, self.store)
        split_keys = sample.split_keys(ranges) if ranges > 1 else partitioner.split_keys()
        return Shuffled(plan.taking_numbers(audit.number_columns()), runs, partitioner.label_size, split_keys)

    def _map(
        self, crew: Crew, work: MapWork, tasks: Iterator[MapTask], progress: Progress | None
    ) -> Generator[tuple[MapTask, Mapped], None, None]:
        """Good results, in the input's order. A split that began on a wrong guess is run again from the right place."""
        begun: deque[MapTask] = deque()
        position = 0
        while True:
            tasks, begun = chain(begun, tasks), deque()
            with closing(crew.run(work, noting(tasks, begun.append), progress)) as items:
                for item in items:
                    if isinstance(item, UserCounts):
                        self.result.user_counters.update(item.counts)
                        continue
                    task = begun.popleft()
                    if task.split.is_guess and item.began != position:
                        begun.appendleft(task._replace(split=task.split.starting_at(position)))
                        break
                    position = item.ended
                    yield task, item
                else:
                    return

    def _count(self, mapped: Mapped, is_first: bool) -> None:
        counters = self.result.counters
        counters.update({name: n for name, n in (mapped.counters or {}).items() if is_first or name != "rows_read"})
        for run in mapped.runs:
            counters["records_shuffled"] += run.records
            counters["spills"] += run.file is not None
            counters["spilled_bytes"] += run.stored_size if run.file else 0

    def _reduce(self, shuffled: Shuffled, format: OutputFormat) -> Chunks:
        plan, runs, result = shuffled.plan, shuffled.runs, self.result
        prefix = partial(natural_prefix, label_size=shuffled.label_size, fields=plan.group_fields)
        ranges = cut_ranges(runs, self.budget, shuffled.split_keys, prefix if plan.needs_whole_groups else None)
        crew = self._crew(bool(plan.reduce) and plan.step.calls_python())
        crew.size = merge_workers(runs, self.budget)
        work = ReduceWork(plan, shuffled.label_size, format)
        self.naming = Naming()
        result.partition_records = [0] * (len(shuffled.split_keys) + 1)
        result.partition_rows = result.partition_records.copy()
        with (
            phase(result, "reduce", sum(run.size for run in runs), self.options.progress) as progress,
            closing(last_merge(crew, work, runs, ranges, progress)) as items,
        ):
            for item in items:
                if isinstance(item, Begun):
                    partition = item.partition
                elif isinstance(item, Reduced):
                    result.partition_records[partition] += item.records
                    result.partition_rows[partition] += item.rows
                    self.naming = self.naming.then(item.naming)
                elif isinstance(item, UserCounts):
                    result.user_counters.update(item.counts)
                else:
                    yield partition, item
        result.counters["rows_written"] = sum(result.partition_rows)

    def keep(self, chunks: Chunks) -> list[Run]:
        """Packed rows as runs, each of which will be a split. They start small, so that even a few are shared out."""
        runs: list[Run] = []
        with closing(chunks):
            rows, more = Merge([ChunkReader(chunk for _, chunk in chunks)]), True
            while more:
                size = min(256 * KIB << min(len(runs) // self.budget.workers, 6), self.budget.resident // 4)
                writer = self.store.writer(self.store.own_lane, size)
                more = rows.write_to(writer, size)
                runs.append(self.store.finish(writer, size))
        return runs

    def _start_processes(self) -> None:
        """Before any run is made, since workers can read only those that are spilled."""
        from mrcore._workers.processes import ProcessCrew

        self._processes = crew = self._stack.enter_context(ProcessCrew(self.store))
        crew.warm_up(1 + (self.input.size or 0) // MIB)

    def _crew(self, in_python: bool) -> Crew:
        crew = self._processes if in_python and self._processes else Crew(self.budget)
        crew.size, crew.cancelled = self.budget.workers, self.cancelled
        return crew


def noting(tasks: Iterable[MapTask], note: Callable[[MapTask], None]) -> Iterator[MapTask]:
    for task in tasks:
        note(task)
        yield task
