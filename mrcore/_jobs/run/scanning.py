"""What the tasks that read a source share, whether they make sorted runs of its rows or output."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any, Protocol

from mrcore._expressions.nodes import NodeBuilder
from mrcore._expressions.shuffling import shuffles_in
from mrcore._expressions.syntax import Expression
from mrcore._formats.base import Observation, Schema
from mrcore._formats.columns import Name
from mrcore._formats.inference import Evidence
from mrcore._formats.objects import ObjectSplit, object_schema, object_source
from mrcore._jobs.plan.records import Records
from mrcore._jobs.plan.stages import Reading
from mrcore._native.columns.model import ColumnStatistics
from mrcore._native.keys.partitioning import KeySample
from mrcore._native.rows import py_rows
from mrcore._native.rows.batch import Batch, Source
from mrcore._native.rows.expressions import Node
from mrcore._native.rows.inferring import Inferred
from mrcore._native.rows.mapper import Collector, Mapper
from mrcore._native.rows.named_rows import row_type
from mrcore._native.sort.runs import Run
from mrcore._scans.audit import FAULT, ObservationList, observations_of
from mrcore._scans.opening import MapTask, WholeFiles
from mrcore._tuples import NamedTuple
from mrcore._workers.pool import Items
from mrcore.errors import BadRecord, abridged, printable

if TYPE_CHECKING:
    from mrcore._jobs.run.probing import Probing


class SeveralSplits(Protocol):
    """Splits that are made where their task runs."""

    def tasks(self, chunk: int, unlike: list[int]) -> Generator[MapTask, None, None]: ...


class Numbered(NamedTuple):
    """A task that knows how many of the input's rows come before its own."""

    task: MapTask | WholeFiles
    rows_before: int


class Span(NamedTuple):
    """The keys of the first and last rows of a split that must be in order."""

    first_key: bytes
    first_origin: int
    last_key: bytes

    @classmethod
    def of(cls, check: Any) -> Span | None:
        """Takes the OrderCheck that the rows have passed."""
        return None if check.first_key is None else cls(check.first_key, check.first_origin, check.last_key)


class Scanned(NamedTuple):
    """A task's last item."""

    began: int
    ended: int = 0
    observations: Sequence[
        Observation
    ] = ()  # A fault is among them and is not raised, since the split's start may be a wrong guess.
    counters: dict[str, int] | None = None
    statistics: Sequence[ColumnStatistics] = ()
    unlike: Sequence[int] = ()  # The driver is to check the columns of these files, which the task has opened.
    runs: tuple[Run, ...] = ()
    sample: KeySample | None = None
    evidence: Mapping[Name, Evidence] = {}
    span: Span | None = None

    @property
    def has_fault(self) -> bool:
        return any(observation.topic == FAULT for observation in self.observations)


def joined_statistics(
    first: Sequence[ColumnStatistics], second: Sequence[ColumnStatistics]
) -> Sequence[ColumnStatistics]:
    return list(map(ColumnStatistics.joined, first, second)) or first or second


def joined_evidence(first: Mapping[Name, Evidence], second: Mapping[Name, Evidence]) -> Mapping[Name, Evidence]:
    return {**first, **{name: first.get(name, Evidence()).joined(more) for name, more in second.items()}}


class Scanner(NamedTuple):
    """Takes the rows of a task's splits to a collector. `drive` steps through each, and yields the task's items."""

    reading: Reading
    records: Records
    skips_bad: bool
    chunk: int
    probings: Sequence[Probing] = ()  # The source's rows go through these joins before they become the `records`.

    @property
    def shuffles(self) -> list[Expression]:
        return list(shuffles_in([*self.records.all_keys(), *self.records.all_values(), *self.reading.conditions]))

    @property
    def needs_numbers(self) -> bool:
        """Whether a file's rows must be counted first. The rows that `map` gives go by their origins."""
        return not self.reading.map and bool(self.shuffles)

    def scan(
        self, task: MapTask | SeveralSplits | Numbered, collector: Collector, drive: Callable[[SplitScan], Items]
    ) -> Generator[Any, None, Scanned]:
        task, rows_before = task if isinstance(task, Numbered) else (task, None)
        if isinstance(task, MapTask):
            return (yield from self._scan(task, rows_before, collector, drive))
        observations, counters, unlike = ObservationList(), Counter[str](), list[int]()
        statistics: Sequence[ColumnStatistics] = ()
        evidence: Mapping[Name, Evidence] = {}
        with closing(task.tasks(self.chunk, unlike)) as tasks:
            for one in tasks:
                before = None if rows_before is None else rows_before + counters["rows_read"]
                scanned = yield from self._scan(one, before, collector, drive)
                statistics = joined_statistics(statistics, scanned.statistics)
                evidence = joined_evidence(evidence, scanned.evidence)
                counters.update(scanned.counters)
                observations.add(one.number, scanned.observations, one.split.locate)
                if scanned.has_fault:
                    break
        return Scanned(0, 0, list(observations.firsts.values()), counters, statistics, unlike, evidence=evidence)

    def _scan(
        self, task: MapTask, rows_before: int | None, collector: Collector, drive: Callable[[SplitScan], Items]
    ) -> Generator[Any, None, Scanned]:
        with ExitStack() as stack:
            scan = SplitScan(task, self)
            try:
                scan.open(collector, rows_before, stack)
                yield from drive(scan)
            except BadRecord as fault:
                fault.with_traceback(None)  # Its frames hold the buffers.
                return Scanned(scan.began, observations=observations_of(task.split, scan.batches, fault))
            ended = scan.position()
        statistics = [node.statistics() for node in scan.surveyed]
        observations = observations_of(task.split, scan.batches, None)
        evidence = {name: Evidence(*node.evidence()) for name, node in scan.checked.items()}
        return Scanned(scan.began, ended, observations, scan.counters(), statistics, evidence=evidence)


class SplitScan:
    """One split on its way to a collector, through the job's `map` function if it has one."""

    def __init__(self, task: MapTask, scanner: Scanner) -> None:
        self.task, self._split, self._scanner = task, task.split, scanner
        self._names = task.names or scanner.reading.source_names
        self.began = 0
        self.batches: list[Batch] = []
        self.surveyed: list[Any] = []
        self._mappers: list[Mapper] = []
        self._probes: list[Any] = []
        self.checked: dict[Name, Inferred] = {}
        self._input: Source | None = None  # It is None if `map` is given Python objects as they are.
        self._mapped: py_rows.ObjectSource | None = None

    def open(self, collector: Collector, rows_before: int | None, stack: ExitStack) -> None:
        reading, schema = self._scanner.reading, self._split.schema
        if not (reading.map and isinstance(self._split, ObjectSplit)):
            self._source = self._input = stack.enter_context(self._split.open(schema.stored(self._names)))
            self.began = self.position()
            if reading.takes_all:
                self._split.watch_for_columns(self._input)
        if reading.map:
            self._items = self._items_for_map(schema)
            schema = object_schema(reading.columns, schema.conventions)
            self._source = self._mapped = object_source(self._items, reading.map, schema, reading.names)
        nodes = NodeBuilder(schema, reading.names, self.task.number)
        source, checked = self._source, [] if reading.map else self._check(nodes)
        for shuffle in self._scanner.shuffles if rows_before is not None else ():
            nodes.build(shuffle).count_from(rows_before)  # type: ignore[attr-defined]
        for probing in self._scanner.probings:
            self._probes.append(probe := probing.probe())
            source = probing.source(self._map(source, nodes, checked, reading, probing.join.records[0], probe))
            reading, checked = probing.reading, []
            nodes = NodeBuilder(probing.rows.schema, reading.names)
        self.mapper = self._map(source, nodes, checked, reading, self._scanner.records, collector)

    def _map(
        self, source: Source, nodes: NodeBuilder, checked: list[Node], reading: Reading, records: Records, to: Collector
    ) -> Mapper:
        conditions = list(map(nodes.condition, reading.conditions))
        keys, values = nodes.build_all(records.all_keys()), nodes.build_all(records.all_values())
        self._survey(values, records.surveyed_values)
        self._survey(keys, [False] * records.surveyed_keys)
        mapper = Mapper(source, nodes.columns() + checked, conditions, keys, values, to, self._scanner.skips_bad)
        self._mappers.append(mapper)
        self.batches.append(mapper.batch)
        return mapper

    def _check(self, nodes: NodeBuilder) -> list[Node]:
        """Makes the nodes that gather evidence. They see every row, whatever a filter makes of it."""
        checks = [check for check in self._scanner.reading.checks if check.name in self._names]
        self.checked = {check.name: nodes.check(check) for check in checks}
        return list(self.checked.values())

    def _survey(self, nodes: list[Node], in_detail: Sequence[bool]) -> None:
        """Has the first nodes note what their values are like."""
        for place, is_detailed in enumerate(in_detail):
            from mrcore._native.columns.survey import Surveyed

            nodes[place] = Surveyed(nodes[place].label, nodes[place], is_detailed)
            self.surveyed.append(nodes[place])

    def _items_for_map(self, schema: Schema) -> py_rows.Records:
        if isinstance(self._split, ObjectSplit):
            return self._split.records()
        assert self._input
        kind = None if schema.is_scalar else row_type(tuple(self._names))
        builder, inputs = NodeBuilder(schema, self._names), self._scanner.reading.map_inputs
        self._check(builder)
        nodes = builder.columns() if self.task.names else builder.build_all(inputs)
        for place, column in enumerate(() if self.task.names else inputs):
            if column._operator == "column":
                nodes[place] = self.checked.get(column._detail, nodes[place])
        items = py_rows.SourceRecords(self._input, nodes, kind, self._scanner.skips_bad)
        self.batches.append(items.batch)
        return items

    def steps(self) -> Iterator[int]:
        """Maps the split a step at a time, and yields the progress of each."""
        more, reported = True, 0
        try:
            while more:
                more = self.mapper.step()
                yield self._source.progress - reported
                reported = self._source.progress
        except Exception as error:
            for item in self._mapped.failed_on if self._mapped else ():
                error.add_note(
                    f"raised by map on {abridged(item)} at {printable(self._split.locate(self._items.origin))}"
                )
            raise

    def position(self) -> int:
        return self._split.position(self._input) if self._input else 0

    def counters(self) -> dict[str, int]:
        joined = Counter[str]()
        for probe in self._probes:
            joined.update(left_rows=probe.rows, left_unmatched=probe.unmatched)
        return {
            **joined,
            "rows_read": self.batches[0].rows_read if self._input else self._items.progress,
            "rows_filtered": sum(one.batch.rows_read - one.batch.rows_skipped - one.rows_kept for one in self._mappers),
            "rows_skipped": sum(one.rows_skipped for one in self.batches),
            "empty_rows": self._input.empty_rows if self._input else 0,
            "empty_values": sum(one.empty_values for one in self.batches),
        } | (self._split.passed_over(self._input) if self._input else {})
