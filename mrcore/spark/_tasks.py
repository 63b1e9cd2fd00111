"""What runs on executors: the kinds of task, between Spark's partitions.

Each may be run any number of times. So whatever it counts is part of its result, of which Spark keeps exactly one.
"""

import os
import pickle
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import Any

from mrcore._engine.budget import Budget
from mrcore._engine.external_sort import ExternalSort
from mrcore._formats.objects import UpstreamRows
from mrcore._formats.outputs import Part
from mrcore._io.urls import is_url
from mrcore._jobs.plan.reducers.base import Reducer
from mrcore._jobs.run.discovery import Returned
from mrcore._jobs.run.folders import Folder, write_files
from mrcore._jobs.run.functions import take_counts
from mrcore._jobs.run.scanning import Scanned, Scanner
from mrcore._jobs.run.tasks import Begun, MapWork, OutputWork, ReduceWork, StreamWork, UserCounts, Work, Written
from mrcore._native.base.memory import Buffer
from mrcore._native.keys.partitioning import KeySample, Partitioner
from mrcore._native.sort.merge import Merge
from mrcore._native.sort.runs import ChunkReader
from mrcore._scans.opening import MapTask
from mrcore._tuples import NamedTuple
from mrcore._workers.pool import Worker
from mrcore.errors import OutputError
from mrcore.spark._transport import Scratch, receive, send


class Report:
    """What one of Spark's tasks has done."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.scanned: list[Scanned] = []  # There is one for each assignment, without its runs.
        self.counts: list[Written | UserCounts] = []
        self.sample = KeySample()
        self.chunks = 0
        self.files: list[tuple[Part, str]] = []  # It has written these, in this order.

    @property
    def rows(self) -> int:
        return sum(one.rows for one in self.counts if isinstance(one, Written))


class Upstream(NamedTuple):
    """The stage before, whose partitions are in order from end to end."""

    columns: UpstreamRows
    rows_before: Sequence[int]  # Each partition has this many before it.
    has_parts: bool  # Each partition is a part of the output.


class UpstreamPartition(NamedTuple):
    upstream: Upstream
    number: int
    items: Iterator[Any]
    sort: ExternalSort

    def tasks(self, chunk: int, unlike: list[int]) -> Generator[MapTask, None, None]:
        chunks = as_chunks(item[1] for item in self.items if not isinstance(item, Report))
        run, (columns, rows_before, has_parts) = self.sort.copy(Merge([ChunkReader(chunks)])), self.upstream
        for split in columns.splits([run] if run.records else [], rows_before[self.number]):
            yield MapTask(0, split, part=self.number if has_parts else 0)


def assignments(number: int, items: Iterator[Any], upstream: Upstream | None, sort: ExternalSort) -> Sequence[Any]:
    """A partition holds one list of assignments, or else chunks from `upstream`."""
    [load] = [[UpstreamPartition(upstream, number, items, sort)]] if upstream else items
    return list(load)


class MapPhase(NamedTuple):
    scanner: Scanner
    reducer: Reducer
    partitioner: Partitioner
    samples: bool
    scratch: Scratch
    upstream: Upstream | None

    def hashed(self, number: int, items: Iterator[Any]) -> Iterator[tuple[int, bytes]]:
        """Yields (partition, message). The report goes to one more partition, after the last."""
        with self.scratch.sort() as sort:
            report = self._map(number, items, sort)
            yield from send(number, sort.finish(self.partitioner.split_keys()))
        yield self.partitioner.partitions, pickle.dumps(report)

    def uncut(self, number: int, items: Iterator[Any]) -> Iterator[bytes | Report]:
        """Yields messages that `cut` will share out once all samples are in, and then the report."""
        with self.scratch.sort() as sort:
            report = self._map(number, items, sort)
            yield from (message for _, message in send(number, sort.finish()))
        yield report

    def _map(self, number: int, items: Iterator[Any], sort: ExternalSort) -> Report:
        """Nothing is read after a fault."""
        begin(work := MapWork(self.scanner, self.reducer, sort, self.partitioner, self.samples))
        report, worker = Report(number), Worker(0, sort.budget.backlog)
        for one in assignments(number, items, self.upstream, sort):
            [scanned] = (item for item in work(one, worker) if isinstance(item, Scanned))
            sort.add(scanned.runs)
            report.sample.update(scanned.sample or KeySample())
            report.scanned.append(scanned._replace(runs=(), sample=None))
            if scanned.has_fault:
                break
        report.counts += work.finish()
        return report


def cut(split_keys: list[bytes], scratch: Scratch, number: int, items: Iterator[Any]) -> Iterator[tuple[int, bytes]]:
    with scratch.sort() as sort:
        yield from send(number, receive((item for item in items if isinstance(item, bytes)), sort, split_keys))


class OutputPhase(ABC):
    """The last phase of a stage. A partition after the first `partitions` gives nothing."""

    def __init__(self, work: OutputWork, partitions: int, scratch: Scratch) -> None:
        self.work, self.partitions, self.scratch = work, partitions, scratch

    @abstractmethod
    def _items(self, number: int, items: Iterator[Any], sort: ExternalSort, worker: Worker) -> Iterator[Any]:
        """Yields those of the work's tasks for one partition."""

    def kept(self, number: int, items: Iterator[Any]) -> Iterator[tuple[Part, bytes] | Report]:
        """Yields chunks of output, and then the report."""
        if self._is_partition(number, items):
            report = Report(number)
            yield from ((part, bytes(memoryview(chunk))) for part, chunk in self._chunks(number, items, report))
            yield report

    def written(self, folder: Folder, number: int, items: Iterator[Any]) -> Iterator[Report]:
        """Each attempt writes files of its own, and the driver takes those of the one whose report it got."""
        from pyspark import TaskContext

        if self._is_partition(number, items):
            if not (is_url(folder.path) or os.path.isdir(folder.path)):
                around = os.path.dirname(os.path.dirname(folder.path))
                raise OutputError(f"Spark's executors do not share the folder {around}; write to a mount or a URL")
            report, context = Report(number), TaskContext.get()
            assert context
            attempt = f"{number:05}-{context.taskAttemptId()}"  # attemptNumber starts again with the stage.

            def path_for(part: Part) -> str:
                report.files.append((part, name := f"{attempt}-{len(report.files)}"))
                return os.path.join(folder.path, name)

            chunks, numbers = self._chunks(number, items, report), [] if folder.partition_by else [number]
            budget = Budget(self.scratch.memory, 1)
            write_files(chunks, numbers, self.work.format, path_for, folder.max_file_size, budget)
            yield report

    def _is_partition(self, number: int, items: Iterator[Any]) -> bool:
        if number >= self.partitions:
            for _ in items:  # Spark keeps a worker only if it reads all its input.
                pass
        return number < self.partitions

    def _chunks(self, number: int, items: Iterator[Any], report: Report) -> Iterator[tuple[Part, Buffer]]:
        with self.scratch.sort() as sort:
            begin(self.work)
            for item in self._items(number, items, sort, worker := Worker(0, sort.budget.backlog)):
                if isinstance(item, Part | Begun):
                    part = item if isinstance(item, Part) else Part(item.part)
                elif isinstance(item, Buffer):
                    report.chunks += 1
                    yield part, item
                    worker.give_back(item)
                elif isinstance(item, Scanned):
                    report.scanned.append(item)
                    if item.has_fault:
                        break
                elif not isinstance(item, int | Returned):
                    report.counts.append(item)
            report.counts += self.work.finish()


class ReducePhase(OutputPhase):
    """A partition holds messages. Each side's senders are numbered from one of `first_senders`."""

    work: ReduceWork
    first_senders: Sequence[int] = (0,)

    def _items(self, number: int, items: Iterator[Any], sort: ExternalSort, worker: Worker) -> Iterator[Any]:
        runs = receive(items, sort, (), self.first_senders)
        for item in self.work(runs.whole()._replace(partition=number), worker):
            yield item._replace(records=runs.records) if isinstance(item, Written) else item


class StreamPhase(OutputPhase):
    work: StreamWork
    upstream: Upstream | None = None

    def _items(self, number: int, items: Iterator[Any], sort: ExternalSort, worker: Worker) -> Iterator[Any]:
        for one in assignments(number, items, self.upstream, sort):
            yield from self.work(one, worker)


def begin(work: Work) -> None:
    take_counts()  # These are of an attempt that failed in this worker.
    work.lifecycle.set_up()


def as_chunks(pieces: Iterable[bytes]) -> Iterator[Buffer]:
    """Each chunk is valid until the next is asked for."""
    chunk = Buffer()
    for piece in pieces:
        chunk.resize(0)
        chunk.extend(piece)
        yield chunk
