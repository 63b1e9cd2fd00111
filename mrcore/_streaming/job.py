"""Running a Streaming job: map and combine each split, then reduce each partition."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import groupby
from operator import attrgetter

from mrcore._engine.crew import Crew, Items, Lane
from mrcore._engine.merging import merge_workers, narrow
from mrcore._engine.ranges import Range, cut_ranges
from mrcore._engine.store import Store
from mrcore._formats.staging import staged_folder
from mrcore._native.linepairs import LineRewriter
from mrcore._native.runs import Run
from mrcore._streaming.aggregate import aggregate
from mrcore._streaming.children import Take
from mrcore._streaming.inputs import split_inputs, text_of
from mrcore._streaming.phases import run_phase
from mrcore._streaming.plan import Plan
from mrcore._streaming.programs import Programs, Task
from mrcore._streaming.reports import Counters
from mrcore._streaming.shuffle import KeyCut, LineShuffle, Source, Stage, Steps, copy
from mrcore._streaming.splits import as_files


def run_job(plan: Plan, paths: list[str], store: Store, overwrite: bool) -> Counters:
    shipped = [entry.partition("#")[0] for entry in plan.files + plan.archives]
    with (
        staged_folder(plan.output, overwrite, paths + shipped) as staging,
        tempfile.TemporaryDirectory(prefix="_", dir=staging) as scratch,
    ):
        tasks = list(map(Task._make, enumerate(split_inputs(as_files(paths, scratch), plan))))
        counters = Counters()
        StreamingJob(plan, store, staging, Programs(plan, counters, len(tasks), staging, scratch), counters).run(tasks)
    return counters


class StreamingJob:
    def __init__(self, plan: Plan, store: Store, staging: str, programs: Programs, counters: Counters) -> None:
        self._plan, self._store, self._staging = plan, store, staging
        self._programs, self._counters = programs, counters
        self._shuffle = LineShuffle(store, plan.partitioner, plan.order)

    def run(self, maps: list[Task]) -> None:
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

    def _stage(self, role: str, task: Task) -> Stage:
        return partial(self._programs.run, role, task) if role in self._plan.commands else copy

    def _mapper(self, task: Task) -> Source:
        return partial(self._stage("mapper", task), self._mapper_input(task))

    def _mapper_input(self, task: Task) -> Iterator[bytes]:
        assert task.split
        cut = self._plan.input_cut if "mapper" in self._plan.commands else None
        rewriter = LineRewriter(cut, self._plan.mapper_separator) if cut else None
        for piece in text_of(task.split):
            self._counters.add("Map input records", piece.count(b"\n"))
            if rewriter:
                rewriter.feed(piece)
            if text := rewriter.drain() if rewriter else piece:
                yield text

    def _map_only(self, task: Task, lane: Lane) -> Steps:
        with self._part(task.number) as write:
            lines = yield from self._rewrite(self._mapper(task), self._plan.map_cut, write)
        self._counters.add("Map output records", lines)

    def _map(self, task: Task, lane: Lane) -> Generator[int, None, list[Run]]:
        runs, lines, _ = yield from self._shuffle.collect(self._mapper(task), self._plan.map_cut, lane)
        self._counters.add("Map output records", lines)
        if runs and "combiner" in self._plan.commands:
            self._counters.add("Combine input records", lines)
            combiner = self._shuffle.through(self._stage("combiner", task), runs, self._plan.reducer_separator, lane)
            runs, lines, _ = yield from self._shuffle.collect(combiner, self._plan.reduce_cut, lane)
            self._counters.add("Combine output records", lines)
        return runs

    def _reduce(self, records: Range, lane: Lane) -> Steps:
        plan = self._plan
        with self._part(records.partition) as write:
            if plan.aggregates:
                lines = yield from aggregate(self._shuffle, records, plan.output_separator, lane, write)
            else:
                pieces = self._shuffle.lines(records, plan.reducer_separator)
                reducer = partial(self._stage("reducer", Task(records.partition)), pieces)
                lines = 0
                if records.slices:
                    lines = yield from self._rewrite(reducer, plan.reduce_cut, write)
                else:  # as in Hadoop, it runs, and its output is dropped
                    yield from reducer(lambda piece: None)
        self._counters.add("Reduce output records", lines)

    def _rewrite(self, source: Source, cut: KeyCut, write: Take) -> Generator[int, None, int]:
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
            return lane.chunks(self._shuffle.reader(records, self._plan.output_separator).fill)

        budget = self._store.budget
        crew = Crew(budget, merge_workers(runs, budget))
        by_part = groupby(cut_ranges(runs, budget, self._plan.partitioner.split_keys()), attrgetter("partition"))
        following, some = next(by_part, (None, iter(())))
        for number in range(self._plan.reducers):
            ranges = some if number == following else ()
            with self._part(number) as write, closing(crew.run(lines, ranges)) as chunks:
                for chunk in chunks:
                    write(chunk)
            if number == following:
                following, some = next(by_part, (None, some))
        self._counters.add("Reduce output records", sum(run.records for run in runs))

    @contextmanager
    def _part(self, number: int) -> Iterator[Take]:
        format = self._plan.output_format
        path = os.path.join(self._staging, f"part-{number:05}{format.suffix}")
        is_empty = True
        with open(path, "wb") as file, format.part(file.write) as write:

            def take(piece: bytes) -> None:
                nonlocal is_empty
                is_empty = is_empty and not len(piece)
                write(piece)

            yield take
        if is_empty and self._plan.lazy_output:
            os.remove(path)
