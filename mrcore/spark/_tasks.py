"""What runs on executors: the two kinds of task, between Spark's partitions.

Each may be run any number of times. So whatever it counts is part of its result, of which Spark keeps exactly one.
"""

from __future__ import annotations

import os
import pickle
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple

from mrcore._engine.merging import STEP
from mrcore._engine.ranges import cut_ranges
from mrcore._engine.store import Store
from mrcore._formats.base import Clue, Sizing, Split
from mrcore._formats.objects import UpstreamSplit, UpstreamTable
from mrcore._formats.outputs import OutputFormat
from mrcore._io.parts import write_part
from mrcore._io.urls import is_url
from mrcore._jobs.plan.stage import Stage
from mrcore._jobs.run.audit import where
from mrcore._jobs.run.functions import take_counts
from mrcore._jobs.run.tasks import Mapped, MapTask, MapWork, Naming, Reduced, ReduceWork
from mrcore._native.base.memory import Buffer
from mrcore._native.keys.partitioning import KeySample, Partitioner
from mrcore._native.sort.merge import Merge
from mrcore._native.sort.runs import ChunkReader, Run
from mrcore._workers.crew import Lane
from mrcore.errors import OutputError
from mrcore.spark._inputs import Assignment, WholeFile
from mrcore.spark._transport import Scratch, receive, send


class Verdict(NamedTuple):
    """Of one piece of input."""

    began: int = 0
    ended: int = 0
    clues: Sequence[Clue] = ()  # their places are in words if only the task has the split


class MapReport:
    def __init__(self, number: int) -> None:
        self.number = number
        self.verdicts: list[Verdict] = []
        self.counters: Counter[str] = Counter()
        self.user_counters: Counter[str] = Counter()
        self.sample = KeySample()


class ReduceReport:
    def __init__(self) -> None:
        self.records = self.rows = self.chunks = 0
        self.user_counters: Counter[str] = Counter()
        self.naming = Naming()
        self.attempt = ""  # the file that it wrote


class Upstream(NamedTuple):
    """The job before, whose partitions are in order from end to end."""

    table: UpstreamTable
    rows_before: Sequence[int]  # each partition

    def splits(self, number: int, items: Iterator[Any], store: Store) -> Iterator[Split]:
        rows = Merge([ChunkReader(as_chunks(item for item in items if isinstance(item, bytes)))])
        writer, table = store.spill_writer(store.own_lane), copy(self.table)
        while rows.write_to(writer, STEP):
            pass
        table.runs = [run] if (run := writer.finish()).records else []
        for split in table.splits(Sizing(1, 0, 0)):
            assert isinstance(split, UpstreamSplit)
            split.first_number += self.rows_before[number]
            yield split


class MapStage(NamedTuple):
    """A partition holds one list of pieces, or else chunks from `upstream`."""

    plan: Stage
    partitioner: Partitioner
    samples: bool
    skips_bad: bool
    scratch: Scratch
    upstream: Upstream | None = None

    def hashed(self, number: int, items: Iterator[Any]) -> Iterator[tuple[int, bytes]]:
        """(partition, message). The report goes to one more partition, after the last."""
        with self.scratch.store() as store:
            runs, report = self._map(number, items, store)
            yield from send(number, runs, self.partitioner.split_keys(), store)
        yield self.partitioner.partitions, pickle.dumps(report)

    def uncut(self, number: int, items: Iterator[Any]) -> Iterator[bytes | MapReport]:
        """Messages that `cut` will share out once all samples are in, and the report."""
        with self.scratch.store() as store:
            runs, report = self._map(number, items, store)
            yield from (message for _, message in send(number, runs, [], store))
        yield report

    def _map(self, number: int, items: Iterator[Any], store: Store) -> tuple[list[Run], MapReport]:
        mapping = Mapping(MapWork(self.plan, store, self.partitioner, self.samples, self.skips_bad), number)
        if self.upstream:
            mapping.add_series(MapTask(0, split) for split in self.upstream.splits(number, items, store))
        else:
            pieces: list[Assignment]
            [pieces] = items
            for piece in pieces:
                if isinstance(piece, WholeFile):
                    mapping.add_series(piece.tasks(store.budget))
                else:
                    mapping.add(piece)
        return mapping.finish()


class Mapping:
    """One map task's runs and report, as they grow. Nothing is read after a fault."""

    def __init__(self, work: MapWork, number: int) -> None:
        self.work, self.lane = work, Lane(0, work.store.budget)
        self.runs: list[Run] = []
        self.report = MapReport(number)
        self.has_failed = False
        begin(work)

    def add(self, task: MapTask) -> None:
        if not self.has_failed:
            mapped = self._map(task)
            self.report.verdicts.append(Verdict(mapped.began, mapped.ended, mapped.clues))

    def add_series(self, tasks: Iterable[MapTask]) -> None:
        firsts: dict[Clue, Clue] = {}
        for task in () if self.has_failed else tasks:
            for clue in self._map(task).clues:
                if (kind := clue._replace(place=0, text="")) not in firsts:
                    firsts[kind] = clue._replace(place=where(clue, task.split.locate))
            if self.has_failed:
                break
        self.report.verdicts.append(Verdict(clues=list(firsts.values())))

    def _map(self, task: MapTask) -> Mapped:
        mapped: Mapped
        [mapped] = (item for item in self.work(task, self.lane) if isinstance(item, Mapped))
        self.has_failed = mapped.has_fault
        self.runs += mapped.runs
        self.report.counters.update(mapped.counters or {})
        if mapped.sample:
            self.report.sample.update(mapped.sample)
        return mapped

    def finish(self) -> tuple[list[Run], MapReport]:
        self.lane.kept = None  # its memory is now the merge's
        self.report.user_counters = end(self.work)
        for run in self.runs:
            spilled = run.stored_size if run.file else 0
            self.report.counters.update(records_shuffled=run.records, spills=spilled > 0, spilled_bytes=spilled)
        return [] if self.has_failed else self.runs, self.report


def cut(split_keys: list[bytes], scratch: Scratch, number: int, items: Iterator[Any]) -> Iterator[tuple[int, bytes]]:
    with scratch.store() as store:
        runs = receive((item for item in items if isinstance(item, bytes)), store)
        yield from send(number, runs, split_keys, store)


class ReduceStage(NamedTuple):
    """A partition holds messages. One after the last holds the map tasks' reports, and gives nothing."""

    plan: Stage
    label_size: int
    partitions: int
    format: OutputFormat
    scratch: Scratch

    def kept(self, number: int, messages: Iterator[bytes]) -> Iterator[bytes | ReduceReport]:
        """Chunks of output, and the report."""
        if self._is_partition(number, messages):
            report = ReduceReport()
            yield from (bytes(memoryview(chunk)) for chunk in self._reduce(messages, report))
            yield report

    def written(self, folder: str, number: int, messages: Iterator[bytes]) -> Iterator[ReduceReport]:
        """Each attempt writes a file of its own, and the driver takes the one whose report it got."""
        from pyspark import TaskContext

        if self._is_partition(number, messages):
            if not (is_url(folder) or os.path.isdir(folder)):
                around = os.path.dirname(os.path.dirname(folder))
                raise OutputError(f"Spark's executors do not share the folder {around}; write to a mount or a URL")
            report, context = ReduceReport(), TaskContext.get()
            assert context
            report.attempt = f"{number:05}-{context.taskAttemptId()}"  # attemptNumber starts again with the stage
            write_part(self._reduce(messages, report), os.path.join(folder, report.attempt), self.format, 1)
            yield report

    def _is_partition(self, number: int, messages: Iterator[bytes]) -> bool:
        if number == self.partitions:
            for _ in messages:  # Spark keeps a worker only if it reads all its input
                pass
        return number < self.partitions

    def _reduce(self, messages: Iterator[bytes], report: ReduceReport) -> Iterator[Buffer]:
        with self.scratch.store() as store:
            runs, lane = receive(messages, store), Lane(0, store.budget)
            report.records = sum(run.records for run in runs)
            begin(work := ReduceWork(self.plan, self.label_size, self.format))
            for records in cut_ranges(runs, store.budget):
                for item in work(records, lane):
                    if isinstance(item, Buffer):
                        report.chunks += 1
                        yield item
                        lane.give_back(item)
                    elif isinstance(item, Reduced):
                        report.rows += item.rows
                        report.naming = report.naming.then(item.naming)
            report.user_counters = end(work)


def begin(work: MapWork | ReduceWork) -> None:
    take_counts()  # those of an attempt that failed in this worker
    work.lifecycle.set_up()


def end(work: MapWork | ReduceWork) -> Counter[str]:
    [totals] = work.finish()
    return Counter(totals.counts)


def as_chunks(pieces: Iterable[bytes]) -> Iterator[Buffer]:
    """Each is valid until the next is asked for."""
    chunk = Buffer()
    for piece in pieces:
        chunk.resize(0)
        chunk.extend(piece)
        yield chunk
