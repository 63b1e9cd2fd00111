"""The back end that runs tasks on Spark. The driver sees reports and samples, and rows only if it is asked for them."""

import os
import pickle
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property, partial
from itertools import accumulate, chain
from typing import Any, TypeVar

from mrcore._engine.budget import Budget
from mrcore._formats.base import Split
from mrcore._formats.outputs import OutputFormat, Packed
from mrcore._io.url_staging import choose_parts
from mrcore._io.urls import is_url, make_folders
from mrcore._jobs.plan.reducers.base import Reducer, Statistics
from mrcore._jobs.plan.reducers.rows import RowReducer
from mrcore._jobs.run.back_end import BackEnd, Chunks, Input, Placement, Ready, ScanAccount, Stored, rows_in
from mrcore._jobs.run.folders import FileNames, Folder
from mrcore._jobs.run.result import phase
from mrcore._jobs.run.scanning import Numbered, Scanned
from mrcore._jobs.run.tasks import ReduceWork, Rules, StreamWork
from mrcore._native.keys.partitioning import KeySample
from mrcore._native.sort.merge import Merge
from mrcore._scans.files import FileSource
from mrcore._scans.opening import MapTask
from mrcore._tuples import NamedTuple
from mrcore.errors import JobError, WorkerError
from mrcore.spark._cluster import Rdd, each_partition, exchange, perform, spark_context, task_memory
from mrcore.spark._inputs import Loads, check_shared, count_rows, loads_of, may_guess_wrong, span_of, without_guesses
from mrcore.spark._tasks import MapPhase, OutputPhase, ReducePhase, Report, StreamPhase, Upstream, as_chunks, cut
from mrcore.spark._transport import Scratch

ATTEMPTS = "_attempts"
CHUNKS_PER_PAGE = 32  # Rows come to the driver in pages of 8 MiB, which bounds its memory.

Made = TypeVar("Made")
# It runs a last phase on the partitions of an RDD, and returns its chunks if it keeps them, and the reports.
Finish = Callable[[Rdd, OutputPhase], tuple[Rdd, list[Report]]]


class Exchanged(NamedTuple):
    """A scan's records, sorted and on their way to the reducers."""

    messages: Rdd
    prefix_size: int
    partitions: int
    # If one of these is set, the messages are still uncut, and wait for the other sides or for all the samples.
    split_keys: Sequence[bytes] | None = None
    sample: KeySample | None = None
    first_senders: Sequence[int] = (0,)  # Each side's tasks are numbered from here.


class Kept(NamedTuple):
    """A stage's chunks, on the executors' disks."""

    chunks: Rdd
    reports: list[Report]
    has_parts: bool  # Each partition is a part of the output.


class _SparkBackEnd(BackEnd[Exchanged, Kept]):
    """Spark is started only once the input has been found and the output claimed."""

    @cached_property
    def context(self) -> Any:
        return self.stack.enter_context(spark_context(self.options.spark, self.options.progress))

    @cached_property
    def scratch(self) -> Scratch:
        memory = Budget(task_memory(self.context, self.options.memory)).total
        return Scratch(memory, self.options.tmp, self.options.compress_spills)

    def exchange(self, input: Input, reducer: Reducer, placement: Placement) -> tuple[Exchanged, Statistics]:
        run = partial(self._exchange, input, reducer, placement)
        exchanged, reports, statistics = self._scan(input, bool(reducer.combiners), None, run)
        self._count(reports)
        if placement.cuts:
            exchanged = exchanged._replace(split_keys=placement.cuts(statistics.records))
        return exchanged, statistics

    def _scan(
        self,
        input: Input,
        combines: bool,
        parts: int | None,
        run: Callable[[Rdd, Upstream | None], tuple[Made, list[Report]]],
    ) -> tuple[Made, list[Report], Statistics]:
        """Splits begin on guesses, which hold nearly always. But a Python function is never shown a wrong one."""
        source, loads, upstream, must_survey = input.source, None, None, False
        if isinstance(source, FileSource):
            check_shared(source.paths)
            loads = loads_of(source, self.context.defaultParallelism, parts)
            is_seen = input.scanner.reading.map or combines or input.scanner.needs_numbers
            must_survey = bool(is_seen) and any(map(may_guess_wrong, chain(*loads)))
        elif isinstance(source, Stored):
            rdd, before = source.kept.chunks, accumulate((report.rows for report in source.kept.reports), initial=0)
            upstream = Upstream(source.columns, list(before), source.kept.has_parts)
        else:
            raise JobError("on Spark a job reads files that the executors share; for an RDD, see mrcore.spark")
        while True:
            if loads:
                loads = without_guesses(loads, self._survey) if must_survey else loads
                rdd = self.context.parallelize(
                    self._numbered(loads) if input.scanner.needs_numbers else loads, len(loads)
                )
            made, reports = run(rdd, upstream)
            if account := accepted(reports, loads):
                return made, reports, self.close_account(account, input)
            must_survey = True

    def _numbered(self, loads: Loads) -> list[list[Numbered]]:
        """Has executors count the rows of each assignment."""
        counts = each_partition(self.context.parallelize(loads, len(loads)), count_rows)
        with phase(self.result, "map", None, False):
            before = accumulate(perform(self.context, counts.collect), initial=0)
        return [[Numbered(one, next(before)) for one in load] for load in loads]

    def _survey(self, splits: list[Split]) -> list[Scanned]:
        spans = each_partition(self.context.parallelize(splits, len(splits)), lambda _, some: map(span_of, some))
        with phase(self.result, "map", None, False):
            return list(perform(self.context, spans.collect))

    def _exchange(
        self, input: Input, reducer: Reducer, placement: Placement, source: Rdd, upstream: Upstream | None
    ) -> tuple[Exchanged, list[Report]]:
        partitioner, partitions = placement.partitioner, placement.partitions
        if (
            not placement.is_last
        ):  # Its partitions are a total order, and so its rows are as one reducer would give them.
            partitions = max(self.options.reducers, self.context.defaultParallelism)
        samples = placement._replace(partitions=partitions).needs_sample
        scanner = input.scanner._replace(chunk=Budget(self.scratch.memory, 1).input_chunk)
        mapping = MapPhase(scanner, reducer, partitioner, samples, self.scratch, upstream)
        split_keys = sample = None
        with phase(self.result, "map", None, False):
            if samples or placement.cuts or len(reducer.sides) > 1:
                messages = self._persist(each_partition(source, mapping.uncut))
                gather = partial(each_partition(messages, summaries).treeReduce, join_summaries)
                reports, found = perform(self.context, gather)
                split_keys, sample = (None, found) if samples else (partitioner.split_keys(), None)
            else:
                messages = exchange(source, mapping.hashed, partitions + 1)
                reports = self._unpickle(messages, partitions)
        exchanged = Exchanged(messages, partitioner.prefix_size, partitions, split_keys, sample)
        return exchanged, sorted(reports, key=lambda one: one.number)

    def _together(self, sides: Sequence[Exchanged]) -> Exchanged:
        """Cuts the messages of all sides at the same keys, and sends them on."""
        first, split_keys = sides[0], sides[0].split_keys
        if first.sample is not None:
            for other in sides[1:]:
                first.sample.update(other.sample or KeySample())
            split_keys = first.sample.split_keys(first.partitions)
        if split_keys is None:
            return first
        uncut = self.context.union([side.messages for side in sides])
        return first._replace(
            messages=exchange(uncut, partial(cut, list(split_keys), self.scratch), first.partitions),
            first_senders=list(accumulate((side.messages.getNumPartitions() for side in sides[:-1]), initial=0)),
        )

    def chunks(self, ready: Ready, format: OutputFormat) -> Chunks:
        return self._fetch(self._last_phase(ready, format, self._kept, ready.parts > 1))

    def keep(self, ready: Ready) -> Kept:
        return self._last_phase(ready, Packed(), self._kept, ready.parts > 1)

    def rows_of(self, kept: Kept) -> Iterable[Merge]:
        return [rows_in(self._fetch(kept))]

    def write_folder(self, ready: Ready, format: OutputFormat, folder: Folder) -> list[str]:
        """One task writes each part's files. Rows that lie in more partitions than that pass through the driver."""
        source = None if ready.stage.exchange else ready.inputs[0].source
        if isinstance(source, Stored) and len(source.kept.reports) != folder.parts:
            return super().write_folder(ready, format, folder)
        make_folders(attempts := os.path.join(staging := folder.path, ATTEMPTS))
        reports = self._last_phase(ready, format, partial(self._written, folder._replace(path=attempts)), True).reports
        names = FileNames(folder, format.suffix)
        files = {names.next(part): f"{ATTEMPTS}/{file}" for report in reports for part, file in report.files}
        if is_url(staging):
            choose_parts(staging, files)
            return names.names
        for name, file in files.items():
            make_folders(os.path.dirname(path := os.path.join(staging, name)))
            os.rename(os.path.join(staging, file), path)
        os.rename(attempts, lost := f"{attempts}-lost")  # After this, an attempt that still runs can add nothing.
        shutil.rmtree(lost)
        return names.names

    def _last_phase(self, ready: Ready, format: OutputFormat, finish: Finish, has_parts: bool) -> Kept:
        """If it `has_parts`, each task makes one of them. Otherwise there are enough tasks for the whole cluster."""
        if ready.stage.exchange:
            return Kept(*self._reduce(ready, format, finish), has_parts)
        [input], reducer = ready.inputs, ready.stage.reducer
        assert isinstance(reducer, RowReducer)

        def run(rdd: Rdd, upstream: Upstream | None) -> tuple[Rdd, list[Report]]:
            work = StreamWork(input.scanner._replace(chunk=Budget(self.scratch.memory, 1).input_chunk), reducer, format)
            streaming = StreamPhase(
                work, len(upstream.rows_before) - 1 if upstream else rdd.getNumPartitions(), self.scratch
            )
            streaming.upstream = upstream
            with phase(self.result, "map", None, False):
                return finish(rdd, streaming)

        chunks, reports, _ = self._scan(input, False, ready.parts if has_parts else None, run)
        self.begin_output(reducer, ready.parts)
        self._count(reports)
        return Kept(chunks, reports, has_parts)

    def _reduce(self, ready: Ready, format: OutputFormat, finish: Finish) -> tuple[Rdd, list[Report]]:
        exchanged = self._together(ready.inputs)
        tmp = os.fspath(self.scratch.tmp) if self.scratch.tmp else None
        rules = Rules(Budget(self.scratch.memory, 1), self.options.conventions, self.options.skip_bad_records, tmp)
        work = ReduceWork(ready.stage.reducer, format, ready.statistics, exchanged.prefix_size, rules)
        reducing = ReducePhase(work, exchanged.partitions, self.scratch)
        reducing.first_senders = exchanged.first_senders
        with phase(self.result, "reduce", None, False):
            chunks, reports = finish(exchanged.messages, reducing)
        self.begin_output(work.reducer, exchanged.partitions)
        self._count(reports)
        sent = sum(statistics.records for statistics in ready.statistics)
        if (received := sum(self.result.partition_records)) != sent:
            raise WorkerError(
                f"reducers got {received:,} of {sent:,} records: a task that Spark ran again did not give the same "
                "rows; the input must not change, and a job's functions must be deterministic"
            )
        return chunks, reports

    def _kept(self, source: Rdd, output: OutputPhase) -> tuple[Rdd, list[Report]]:
        chunks = self._persist(each_partition(source, output.kept))
        return chunks, perform(self.context, chunks.filter(is_report).collect)

    def _written(self, folder: Folder, source: Rdd, output: OutputPhase) -> tuple[Rdd, list[Report]]:
        return None, perform(self.context, each_partition(source, partial(output.written, folder)).collect)

    def _count(self, reports: Sequence[Report]) -> None:
        for counts in chain.from_iterable(report.counts for report in reports):
            self.count(counts)

    def _fetch(self, kept: Kept) -> Chunks:
        """Spark gives the driver whole partitions, so the chunks are first dealt into small ones."""
        before = list(accumulate((report.chunks for report in kept.reports), initial=0))
        count = -(-before[-1] // CHUNKS_PER_PAGE)
        pages = exchange(kept.chunks, partial(deal, before), max(count, 1))
        for page in range(count):
            for _, part, data in sorted(self._unpickle(pages, page)):
                yield from ((part, chunk) for chunk in as_chunks([data]))

    def _unpickle(self, messages: Rdd, partition: int) -> list[Any]:
        return list(map(pickle.loads, perform(self.context, partial(self.context.runJob, messages, list, [partition]))))

    def _persist(self, rdd: Rdd) -> Rdd:
        from pyspark import StorageLevel

        self.stack.callback(rdd.unpersist)
        return rdd.persist(StorageLevel.DISK_ONLY)


def accepted(reports: list[Report], loads: Loads | None) -> ScanAccount | None:
    """Returns None if a split began on a wrong guess."""
    account = ScanAccount()
    for report in reports:
        for place, scanned in enumerate(report.scanned):
            given = loads[report.number][place] if loads else None
            split = given.split if isinstance(given, MapTask) else None
            if not account.accept(given.number if given else 0, split, scanned):
                return None
    return account


Summary = tuple[list[Report], KeySample]


def is_report(item: object) -> bool:
    return isinstance(item, Report)


def summaries(number: int, items: Iterator[Any]) -> Iterator[Summary]:
    for report in map(copy, filter(is_report, items)):
        sample, report.sample = report.sample, KeySample()
        yield [report], sample


def join_summaries(first: Summary, second: Summary) -> Summary:
    first[1].update(second[1])
    return first[0] + second[0], first[1]


def deal(before: list[int], number: int, items: Iterator[Any]) -> Iterator[tuple[int, bytes]]:
    for place, chunk in enumerate((item for item in items if not is_report(item)), before[number]):
        yield place // CHUNKS_PER_PAGE, pickle.dumps((place, *chunk))
