"""Running a Streaming job: map and combine each split, then reduce each partition."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial

from mrcore._engine.merging import merge_workers, narrow
from mrcore._engine.ranges import Range, cut_ranges
from mrcore._engine.store import Store
from mrcore._engine.sweeping import last_merge
from mrcore._io.parts import write_parts
from mrcore._io.staging import staged_folder
from mrcore._native.base.memory import Buffer
from mrcore._native.hadoop.streaming_records import LineRewriter
from mrcore._native.sort.runs import Run
from mrcore._piped.reports import Counters
from mrcore._piped.runner import run_phase
from mrcore._piped.shuffle import Filter, KeyCut, LineShuffle, Producer, Steps, copy
from mrcore._piped.splits import as_files, new_file
from mrcore._streaming.aggregate import aggregate
from mrcore._streaming.inputs import split_inputs, text_of
from mrcore._streaming.plan import StreamingPlan
from mrcore._streaming.programs import Programs, ProgramTask
from mrcore._workers.children import Take
from mrcore._workers.crew import Crew, Items, Lane


def run_job(plan: StreamingPlan, paths: list[str], store: Store, overwrite: bool) -> Counters:
    shipped = [entry.partition("#")[0] for entry in plan.files + plan.archives]
    with (
        staged_folder(plan.output, overwrite, paths + shipped) as staging,
        tempfile.TemporaryDirectory(prefix="_", dir=staging) as scratch,
    ):
        tasks = list(map(ProgramTask._make, enumerate(split_inputs(as_files(paths, scratch), plan))))
        counters = Counters()
        StreamingJob(plan, store, staging, Programs(plan, counters, len(tasks), staging, scratch), counters).run(tasks)
    return counters


class StreamingJob:
    def __init__(self, plan: StreamingPlan, store: Store, staging: str, programs: Programs, counters: Counters) -> None:
        self._plan, self._store, self._staging = plan, store, staging
        self._programs, self._counters = programs, counters
        self._shuffle = LineShuffle(store, plan.partitioner, plan.order)

    def run(self, maps: list[ProgramTask]) -> None:
        plan, budget = self._plan, self._store.budget
        if not plan.reducers:
            run_phase(budget, self._map_only, maps)
            return
        runs = narrow([run for runs in run_phase(budget, self._map, maps) for run in runs], self._store)
        self._counters.add("Reduce input records", sum(run.records for run in runs))
        if plan.aggregates or "reducer" in plan.commands:
            parts = self._shuffle.parts(runs, plan.partitioner.split_keys())
            run_phase(budget, self._reduce, parts, merge_workers(runs, budget))
        else:
            self._write_sorted(runs)

    def _stage(self, role: str, task: ProgramTask) -> Filter:
        return partial(self._programs.run, role, task) if role in self._plan.commands else copy

    def _mapper(self, task: ProgramTask) -> Producer:
        return partial(self._stage("mapper", task), self._mapper_input(task))

    def _mapper_input(self, task: ProgramTask) -> Iterator[bytes]:
        assert task.split
        cut = self._plan.input_cut if "mapper" in self._plan.commands else None
        rewriter = LineRewriter(cut, self._plan.mapper_separator) if cut else None
        for piece in text_of(task.split):
            self._counters.add("Map input records", piece.count(b"\n"))
            if rewriter:
                rewriter.feed(piece)
            if text := rewriter.drain() if rewriter else piece:
                yield text

    def _map_only(self, task: ProgramTask, lane: Lane) -> Steps:
        fill = partial(self._rewrite, self._mapper(task), self._plan.map_cut)
        return self._write_part(task.number, "Map output records", fill)

    def _map(self, task: ProgramTask, lane: Lane) -> Generator[int, None, list[Run]]:
        runs, lines, _ = yield from self._shuffle.collect(self._mapper(task), self._plan.map_cut, lane)
        self._counters.add("Map output records", lines)
        if runs and "combiner" in self._plan.commands:
            self._counters.add("Combine input records", lines)
            combiner = self._shuffle.through(self._stage("combiner", task), runs, self._plan.reducer_separator, lane)
            runs, lines, _ = yield from self._shuffle.collect(combiner, self._plan.reduce_cut, lane)
            self._counters.add("Combine output records", lines)
        return runs

    def _reduce(self, records: Range, lane: Lane) -> Steps:
        if self._plan.aggregates:
            fill = partial(aggregate, self._shuffle, records, self._plan.output_separator, lane)
        else:
            fill = partial(self._run_reducer, records)
        return self._write_part(records.partition, "Reduce output records", fill)

    def _run_reducer(self, records: Range, write: Take) -> Generator[int, None, int]:
        pieces = self._shuffle.lines(records, self._plan.reducer_separator)
        reducer = partial(self._stage("reducer", ProgramTask(records.partition)), pieces)
        if records.slices:
            return (yield from self._rewrite(reducer, self._plan.reduce_cut, write))
        yield from reducer(lambda piece: None)  # as in Hadoop, it runs with no input, and its output is dropped
        return 0

    def _rewrite(self, source: Producer, cut: KeyCut, write: Take) -> Generator[int, None, int]:
        """Returns the number of lines."""
        rewriter = LineRewriter(cut, self._plan.output_separator)

        def take(piece: bytes) -> None:
            rewriter.feed(piece)
            write(rewriter.drain())

        yield from source(take)
        rewriter.finish()
        write(rewriter.drain())
        return rewriter.lines

    def _write_sorted(self, runs: list[Run]) -> None:
        """With no reducer to feed, every core can merge for one part."""

        def lines(records: Range, lane: Lane) -> Items:
            yield records
            yield from lane.chunks(self._shuffle.reader(records, plan.output_separator).fill)

        def numbered(items: Items) -> Iterator[tuple[int, Buffer]]:
            for item in items:
                if isinstance(item, Range):
                    unused.discard(number := item.partition)
                else:
                    yield number, item

        plan, budget = self._plan, self._store.budget
        unused = set(range(plan.reducers))
        paths = list(map(self._path, range(plan.reducers)))
        ranges = cut_ranges(runs, budget, plan.partitioner.split_keys())
        with closing(last_merge(Crew(budget, merge_workers(runs, budget)), lines, runs, ranges)) as items:
            write_parts(numbered(items), paths, plan.output_format, budget.workers)
        for number in unused if plan.lazy_output else ():
            os.remove(paths[number])
        self._counters.add("Reduce output records", sum(run.records for run in runs))

    def _write_part(self, number: int, counter: str, fill: Callable[[Take], Generator[int, None, int]]) -> Steps:
        """`fill` returns how many lines it wrote."""
        with new_file(self._path(number)) as store, self._plan.output_format.part(store) as write:
            lines = yield from fill(write)
        self._counters.add(counter, lines)
        if not lines and self._plan.lazy_output:
            os.remove(self._path(number))

    def _path(self, number: int) -> str:
        return os.path.join(self._staging, f"part-{number:05}{self._plan.output_format.suffix}")
