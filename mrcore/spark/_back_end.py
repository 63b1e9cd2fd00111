"""Running a chain of jobs on Spark. The driver sees reports and samples, and rows only if it is asked for them."""

from __future__ import annotations

import os
import pickle
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cached_property, partial, reduce
from itertools import accumulate, chain
from operator import attrgetter
from typing import Any, NamedTuple

from mrcore._engine.budget import Budget
from mrcore._formats.base import Split
from mrcore._formats.outputs import OutputFormat
from mrcore._io.url_staging import choose_parts
from mrcore._io.urls import is_url, resolve
from mrcore._jobs.plan.stage import Stage, Step
from mrcore._jobs.run.audit import Audit
from mrcore._jobs.run.driver import Chunks, Execution, Packed
from mrcore._jobs.run.inputs import FileInput
from mrcore._jobs.run.options import Options
from mrcore._jobs.run.result import phase
from mrcore._jobs.run.tasks import Mapped, MapTask, Naming
from mrcore._native.keys.partitioning import KeySample, Partitioner
from mrcore.errors import JobError, WorkerError
from mrcore.spark._cluster import Rdd, each_partition, exchange, perform, spark_context, task_memory
from mrcore.spark._inputs import Loads, check_shared, is_guess, loads_of, may_guess_wrong, span_of, without_guesses
from mrcore.spark._tasks import MapReport, MapStage, ReduceReport, ReduceStage, Upstream, as_chunks, cut
from mrcore.spark._transport import Scratch

ATTEMPTS = "_attempts"
CHUNKS_PER_PAGE = 32  # of rows that come to the driver: 8 MiB


class Exchanged(NamedTuple):
    """A job's records, sorted and on their way to the reducers."""

    messages: Rdd
    stage: MapStage
    partitions: int
    reports: list[MapReport]


class SparkExecution(Execution):
    """Spark is started only once the input has been found and the output claimed."""

    def __init__(self, steps: Sequence[Step], inputs: Any, options: Options) -> None:
        super().__init__(steps, inputs, options._replace(tmp=None))  # that folder is the executors'
        self.options = options

    def write_parts(self, paths: Sequence[str], format: OutputFormat) -> None:
        staging = os.path.dirname(paths[0])
        attempts = os.path.join(staging, ATTEMPTS)
        make_folder(attempts)
        exchanged = self._last_exchange()
        written = each_partition(exchanged.messages, partial(self._reduce_stage(exchanged, format).written, attempts))
        files = [f"{ATTEMPTS}/{report.attempt}" for report in self._collect_reduced(written, exchanged)]
        if is_url(staging):
            choose_parts(staging, dict(zip(map(os.path.basename, paths), files, strict=True)))
            return
        for path, file in zip(paths, files, strict=True):
            os.rename(os.path.join(staging, file), path)
        os.rename(attempts, lost := f"{attempts}-lost")  # first, so that an attempt still running can add nothing
        shutil.rmtree(lost)

    def output(self, format: OutputFormat) -> Chunks:
        return self._stack.enter_context(closing(self._fetch(*self._kept(self._last_exchange(), format))))

    @cached_property
    def context(self) -> Any:
        return self._stack.enter_context(spark_context(self.options.spark, self.options.progress))

    @cached_property
    def scratch(self) -> Scratch:
        return Scratch(Budget(task_memory(self.context, self.options.memory)).total, self.options.tmp)

    def _last_exchange(self) -> Exchanged:
        """Runs everything but the last job's reduce phase."""
        if not isinstance(self.input, FileInput):
            raise JobError("on Spark a job reads files that the executors share; for an RDD, see mrcore.spark")
        check_shared(self.input.paths)
        exchanged = self._map_files(self.input)
        for place, step in enumerate(self.steps[1:], 1):
            rows, reports = self._kept(exchanged, Packed())
            self.follow(step, exchanged.stage.plan, [])
            plan, table = self.later[-1]
            upstream = Upstream(table, list(accumulate((report.rows for report in reports), initial=0)))
            exchanged = self._exchange(rows, place, plan, upstream)
            self._accept(exchanged.reports, None)
        return exchanged

    def _map_files(self, files: FileInput) -> Exchanged:
        """Splits begin on guesses, which hold nearly always. But a Python function is never shown a wrong one."""
        loads, step = loads_of(files, self.context.defaultParallelism), files.plan.step
        must_survey = bool(step.map or step.combine) and any(map(may_guess_wrong, chain.from_iterable(loads)))
        self.result.warnings += files.warnings
        while True:
            if must_survey:
                loads = without_guesses(loads, self._survey)
            exchanged = self._exchange(self.context.parallelize(loads, len(loads)), 0, files.plan, None)
            if self._accept(exchanged.reports, loads):
                return exchanged
            must_survey = True

    def _survey(self, splits: list[Split]) -> list[Mapped]:
        spans = each_partition(self.context.parallelize(splits, len(splits)), lambda _, some: map(span_of, some))
        with phase(self.result, "map", None, False):
            return list(perform(self.context, spans.collect))

    def _exchange(self, source: Rdd, place: int, plan: Stage, upstream: Upstream | None) -> Exchanged:
        """Runs the map phase of the job at this place in the chain."""
        options, is_last = self.options, place == len(self.steps) - 1
        # Rows for a later job must be in the order that one reducer would give, which a total order keeps.
        partitions = options.reducers if is_last else max(options.reducers, self.context.defaultParallelism)
        samples = partitions > 1 and (options.total_order or not is_last)
        partitioner = options.make_partitioner() if is_last else Partitioner(1)
        stage = MapStage(plan, partitioner, samples, options.skip_bad_records, self.scratch, upstream)
        with phase(self.result, "map", None, False):
            if samples:
                uncut = self._persist(each_partition(source, stage.uncut))
                reports, sample = perform(
                    self.context, partial(each_partition(uncut, summaries).treeReduce, join_summaries)
                )
                messages = exchange(uncut, partial(cut, sample.split_keys(partitions), self.scratch), partitions)
            else:
                messages = exchange(source, stage.hashed, partitions + 1)
                reports = self._unpickle(messages, partitions)
        return Exchanged(messages, stage, partitions, sorted(reports, key=attrgetter("number")))

    def _accept(self, reports: list[MapReport], loads: Loads | None) -> bool:
        """Raises the input's first fault, or else counts the reports. False if a split began on a wrong guess."""
        position, audit = 0, Audit()
        for report in reports:
            for place, verdict in enumerate(report.verdicts):
                piece = loads[report.number][place] if loads else None
                if piece and is_guess(piece) and verdict.began != position:
                    return False
                locate = piece.split.locate if isinstance(piece, MapTask) else None
                audit.accept(piece.number if piece else 0, verdict.clues, locate)
                position = verdict.ended
        audit.report_to(self.result)
        self._number_columns = audit.number_columns()
        for report in reports:
            self.result.counters.update({k: n for k, n in report.counters.items() if loads or k != "rows_read"})
            self.result.user_counters.update(report.user_counters)
        return True

    def _reduce_stage(self, exchanged: Exchanged, format: OutputFormat) -> ReduceStage:
        stage = exchanged.stage
        plan = stage.plan.taking_numbers(self._number_columns)
        return ReduceStage(plan, stage.partitioner.label_size, exchanged.partitions, format, self.scratch)

    def _kept(self, exchanged: Exchanged, format: OutputFormat) -> tuple[Rdd, list[ReduceReport]]:
        """Runs a reduce phase, whose chunks stay on the executors' disks."""
        chunks = self._persist(each_partition(exchanged.messages, self._reduce_stage(exchanged, format).kept))
        return chunks, self._collect_reduced(chunks.filter(lambda item: not isinstance(item, bytes)), exchanged)

    def _collect_reduced(self, rdd: Rdd, exchanged: Exchanged) -> list[ReduceReport]:
        with phase(self.result, "reduce", None, False):
            reports: list[ReduceReport] = perform(self.context, rdd.collect)
        result, sent = self.result, sum(report.counters["records_shuffled"] for report in exchanged.reports)
        self.naming = reduce(Naming.then, (report.naming for report in reports))
        result.partition_records = [report.records for report in reports]
        result.partition_rows = [report.rows for report in reports]
        result.counters["rows_written"] = sum(result.partition_rows)
        for report in reports:
            result.user_counters.update(report.user_counters)
        if (received := sum(result.partition_records)) != sent:
            raise WorkerError(
                f"reducers got {received:,} of {sent:,} records: a task that Spark ran again did not give the same "
                "rows; the input must not change, and a job's functions must be deterministic"
            )
        return reports

    def _fetch(self, chunks: Rdd, reports: list[ReduceReport]) -> Chunks:
        """Spark gives the driver whole partitions, so the chunks are first dealt into small ones."""
        before = list(accumulate((report.chunks for report in reports), initial=0))
        count = -(-before[-1] // CHUNKS_PER_PAGE)
        pages = exchange(chunks, partial(deal, before), max(count, 1))
        for page in range(count):
            for _, partition, data in sorted(self._unpickle(pages, page)):
                yield from ((partition, chunk) for chunk in as_chunks([data]))

    def _unpickle(self, messages: Rdd, partition: int) -> list[Any]:
        return list(map(pickle.loads, perform(self.context, partial(self.context.runJob, messages, list, [partition]))))

    def _persist(self, rdd: Rdd) -> Rdd:
        from pyspark import StorageLevel

        self._stack.callback(rdd.unpersist)
        return rdd.persist(StorageLevel.DISK_ONLY)


Summary = tuple[list[MapReport], KeySample]


def summaries(number: int, items: Iterator[Any]) -> Iterator[Summary]:
    for item in items:
        if isinstance(item, MapReport):
            sample, item.sample = item.sample, KeySample()
            yield [item], sample


def join_summaries(first: Summary, second: Summary) -> Summary:
    first[1].update(second[1])
    return first[0] + second[0], first[1]


def deal(before: list[int], number: int, items: Iterator[Any]) -> Iterator[tuple[int, bytes]]:
    for place, chunk in enumerate((item for item in items if isinstance(item, bytes)), before[number]):
        yield place // CHUNKS_PER_PAGE, pickle.dumps((place, number, chunk))


def make_folder(path: str) -> None:
    if is_url(path):
        system, inner = resolve(path)
        system.makedirs(inner, exist_ok=True)
    else:
        os.mkdir(path)
