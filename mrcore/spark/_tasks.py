"""What runs on executors: the two kinds of task, between Spark's partitions.

Each may be run any number of times. So whatever it counts is part of its result, of which Spark keeps exactly one.
"""

import os
import pickle
from collections.abc import Generator, Iterable, Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple

from mrcore._engine.external_sort import ExternalSort
from mrcore._formats.base import Sizing
from mrcore._formats.objects import UpstreamSplit, UpstreamTable
from mrcore._io.urls import is_url
from mrcore._io.writing import new_file, write_chunks
from mrcore._jobs.plan.intake import Intake
from mrcore._jobs.run.functions import take_counts
from mrcore._jobs.run.opening import MapTask
from mrcore._jobs.run.reducing import Reduced, ReduceWork
from mrcore._jobs.run.tasks import Mapped, MapWork, UserCounts
from mrcore._native.base.memory import Buffer
from mrcore._native.keys.partitioning import KeySample, Partitioner
from mrcore._native.sort.merge import Merge
from mrcore._native.sort.runs import ChunkReader
from mrcore._workers.crew import Lane
from mrcore.errors import OutputError
from mrcore.spark._transport import Scratch, receive, send


class MapReport(NamedTuple):
    number: int
    results: list[Mapped]  # There is one for each assignment, without its runs.
    counts: list[UserCounts]
    sample: KeySample


class ReduceReport:
    def __init__(self) -> None:
        self.items: list[Reduced | UserCounts] = []
        self.chunks = 0
        self.attempt = ""  # This names the file that it wrote.


class Upstream(NamedTuple):
    """The job before, whose partitions are in order from end to end."""

    table: UpstreamTable
    rows_before: Sequence[int]  # Each partition has this many before it.


class UpstreamRows(NamedTuple):
    """One partition of the job before."""

    upstream: Upstream
    number: int
    items: Iterator[Any]
    sort: ExternalSort

    def tasks(self, chunk: int, unlike: list[int]) -> Generator[MapTask, None, None]:
        run = self.sort.copy(Merge([ChunkReader(as_chunks(item for item in self.items if isinstance(item, bytes)))]))
        table = copy(self.upstream.table)
        table.runs = [run] if run.records else []
        for split in table.splits(Sizing(1, 0, 0)):
            assert isinstance(split, UpstreamSplit)
            split.first_number += self.upstream.rows_before[self.number]
            yield MapTask(0, split)


class MapPhase(NamedTuple):
    """A partition holds one list of assignments, or else chunks from `upstream`."""

    intake: Intake
    partitioner: Partitioner
    samples: bool
    skips_bad: bool
    scratch: Scratch
    upstream: Upstream | None = None

    def hashed(self, number: int, items: Iterator[Any]) -> Iterator[tuple[int, bytes]]:
        """Yields (partition, message). The report goes to one more partition, after the last."""
        with self.scratch.sort() as sort:
            report = self._map(number, items, sort)
            yield from send(number, sort.finish(self.partitioner.split_keys()))
        yield self.partitioner.partitions, pickle.dumps(report)

    def uncut(self, number: int, items: Iterator[Any]) -> Iterator[bytes | MapReport]:
        """Yields messages that `cut` will share out once all samples are in, and then the report."""
        with self.scratch.sort() as sort:
            report = self._map(number, items, sort)
            yield from (message for _, message in send(number, sort.finish()))
        yield report

    def _map(self, number: int, items: Iterator[Any], sort: ExternalSort) -> MapReport:
        """Nothing is read after a fault."""
        begin(work := MapWork(self.intake, sort, self.partitioner, self.samples, self.skips_bad))
        report, lane = MapReport(number, [], [], KeySample()), Lane(0, sort.budget.backlog)

        [assignments] = [[UpstreamRows(self.upstream, number, items, sort)]] if self.upstream else items
        for one in assignments:
            [mapped] = (item for item in work(one, lane) if isinstance(item, Mapped))
            sort.add(mapped.runs)
            report.sample.update(mapped.sample or KeySample())
            report.results.append(mapped._replace(runs=(), sample=None))
            if mapped.has_fault:
                break
        report.counts.extend(work.finish())
        return report


def cut(split_keys: list[bytes], scratch: Scratch, number: int, items: Iterator[Any]) -> Iterator[tuple[int, bytes]]:
    with scratch.sort() as sort:
        yield from send(number, receive((item for item in items if isinstance(item, bytes)), sort, split_keys))


class ReducePhase(NamedTuple):
    """A partition holds messages. One after the last holds the map tasks' reports, and gives nothing."""

    work: ReduceWork
    partitions: int
    scratch: Scratch
    first_senders: Sequence[int]

    def kept(self, number: int, messages: Iterator[bytes]) -> Iterator[bytes | ReduceReport]:
        """Yields chunks of output, and then the report."""
        if self._is_partition(number, messages):
            report = ReduceReport()
            yield from (bytes(memoryview(chunk)) for chunk in self._reduce(number, messages, report))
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
            report.attempt = f"{number:05}-{context.taskAttemptId()}"  # attemptNumber starts again with the stage.
            file = new_file(os.path.join(folder, report.attempt))
            write_chunks(self._reduce(number, messages, report), file, self.work.format.part)
            yield report

    def _is_partition(self, number: int, messages: Iterator[bytes]) -> bool:
        if number == self.partitions:
            for _ in messages:  # Spark keeps a worker only if it reads all its input.
                pass
        return number < self.partitions

    def _reduce(self, number: int, messages: Iterator[bytes], report: ReduceReport) -> Iterator[Buffer]:
        with self.scratch.sort() as sort:
            runs, lane = receive(messages, sort, (), self.first_senders), Lane(0, sort.budget.backlog)
            begin(self.work)
            for item in self.work(runs.whole()._replace(partition=number), lane):
                if isinstance(item, Buffer):
                    report.chunks += 1
                    yield item
                    lane.give_back(item)
                elif isinstance(item, Reduced):
                    report.items.append(item._replace(records=runs.records))
            report.items += self.work.finish()


def begin(work: MapWork | ReduceWork) -> None:
    take_counts()  # These are of an attempt that failed in this worker.
    work.lifecycle.set_up()


def as_chunks(pieces: Iterable[bytes]) -> Iterator[Buffer]:
    """Each chunk is valid until the next is asked for."""
    chunk = Buffer()
    for piece in pieces:
        chunk.resize(0)
        chunk.extend(piece)
        yield chunk
