"""What an execution asks of the place where tasks run, and the one account of what those tasks report."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from mrcore._engine.external_sort import ExternalSort
from mrcore._formats.base import Split
from mrcore._formats.columns import Name
from mrcore._formats.inference import Evidence
from mrcore._formats.objects import UpstreamRows
from mrcore._formats.outputs import OutputFormat, Part
from mrcore._jobs.plan.records import Records
from mrcore._jobs.plan.reducers.base import Reducer, Statistics
from mrcore._jobs.plan.stages import Stage
from mrcore._jobs.run.discovery import Returned
from mrcore._jobs.run.folders import Folder, write_folder
from mrcore._jobs.run.options import Options
from mrcore._jobs.run.result import Result
from mrcore._jobs.run.scanning import Scanned, Scanner, Span, joined_evidence, joined_statistics
from mrcore._jobs.run.tasks import UserCounts, Written
from mrcore._native.base.memory import Buffer
from mrcore._native.columns.model import ColumnStatistics
from mrcore._native.keys.partitioning import Partitioner
from mrcore._native.keys.py_keys import decode_key, desc
from mrcore._native.sort.grouping import NOTED_GROUPS
from mrcore._native.sort.merge import Merge
from mrcore._native.sort.runs import ChunkReader
from mrcore._scans.audit import Audit
from mrcore._scans.files import FileSource
from mrcore._scans.sources import Source
from mrcore._tuples import NamedTuple
from mrcore.errors import InputError

if TYPE_CHECKING:
    from mrcore._jobs.run.probing import HeldTable

# Each is a Buffer that is valid until the next is asked for, or a format's own Product.
Chunks = Generator[tuple[Part, Any], None, None]
Sorted = TypeVar("Sorted")
Kept = TypeVar("Kept")


class Stored(NamedTuple):
    """The rows that a back end has kept of an earlier stage, as the source of a scan."""

    kept: Any
    columns: UpstreamRows


class Input(NamedTuple):
    """One of a stage's scans, ready to run."""

    source: Source | Stored
    scanner: Scanner


class Placement(NamedTuple):
    """How a stage's records are shared among partitions."""

    partitions: int
    partitioner: Partitioner
    is_total: bool  # The partitions are ranges of the keys, which are found from a sample.
    is_last: bool
    cuts: Callable[[int], list[bytes]] | None = None  # It finds those ranges from the number of records instead.

    @property
    def needs_sample(self) -> bool:
        return self.is_total and self.partitions > 1 and not self.cuts


class Ready(NamedTuple):
    """A stage of which only the last phase is left. Its inputs are sorted, or else it has one that streams."""

    stage: Stage
    inputs: Sequence[Any]
    statistics: Sequence[Statistics]
    parts: int


class ScanAccount:
    """Takes the results of one scan's tasks, in the input's order."""

    def __init__(self) -> None:
        self.audit, self.counters = Audit(), Counter[str]()
        self.positions: dict[int, int] = {}  # Each input's last split ended here.
        self._last_keys: dict[int, bytes] = {}
        self.statistics: Sequence[ColumnStatistics] = ()
        self.evidence: Mapping[Name, Evidence] = {}

    def expects(self, number: int, split: Split | None, began: int) -> bool:
        return not (split and split.is_guess) or began == self.positions.get(number)

    def accept(self, number: int, split: Split | None, scanned: Scanned) -> bool:
        """Returns False, and takes nothing, if the split began on a wrong guess. Raises the input's first fault."""
        if not self.expects(number, split, scanned.began):
            return False
        if scanned.span:
            self._check_order(number, split, scanned.span)
        self.audit.accept(number, scanned.observations, split.locate if split else None)
        self.counters.update(scanned.counters or {})
        self.evidence = joined_evidence(self.evidence, scanned.evidence)
        self.positions[number], self.statistics = scanned.ended, joined_statistics(self.statistics, scanned.statistics)
        return True

    def _check_order(self, number: int, split: Split | None, span: Span) -> None:
        if span.first_key < self._last_keys.get(number, b""):
            from mrcore._native.rows.ordered_rows import DISORDER

            raise InputError(f"{split.locate(span.first_origin) if split else f'row {span.first_origin}'}: {DISORDER}")
        self._last_keys[number] = span.last_key


class BackEnd(ABC, Generic[Sorted, Kept]):
    """It holds one input's records as `Sorted`, and a stage's rows as `Kept`. Its stack ends with the job."""

    def __init__(self, options: Options, stack: ExitStack, sort: ExternalSort) -> None:
        self.options, self.stack, self.sort = options, stack, sort
        self.result, self.cancelled = Result(), threading.Event()
        # These three are of the latest stage's output.
        self.returned = Returned()
        self.kinds: list[frozenset[str]] = []
        self._side_names: Sequence[str] = ()
        self._last_groups: dict[str, tuple[int, bytes]] = {}

    def prepare(self, libraries: Sequence[str], size: int) -> None:
        """Is told, before any task runs, that the job has functions, what their frames need, and its files' bytes."""

    @abstractmethod
    def exchange(self, input: Input, reducer: Reducer, placement: Placement) -> tuple[Sorted, Statistics]:
        """Runs a map phase, for one of the reducer's sides."""

    def merging(self, input: Input, sides: int) -> Sorted | None:
        """Readies a presorted input for the last phase to read. Returns None if it must be exchanged instead."""
        return None

    def lookup_table(self, side: Sorted, records: Records) -> HeldTable | None:
        """Turns a join's sorted side into a table for this process's scans. Returns None if it must stay as it is."""
        return None

    @abstractmethod
    def chunks(self, ready: Ready, format: OutputFormat) -> Chunks:
        """Runs a stage's last phase."""

    @abstractmethod
    def keep(self, ready: Ready) -> Kept:
        """Runs a stage's last phase, and holds its packed rows."""

    @abstractmethod
    def rows_of(self, kept: Kept) -> Iterable[Merge]: ...

    def discard(self) -> None:
        """Frees what the stages so far have made, since the job is to start again."""

    def write_folder(self, ready: Ready, format: OutputFormat, folder: Folder) -> list[str]:
        """Runs a stage's last phase, and returns the names of its files within the folder."""
        with closing(self.chunks(ready, format)) as chunks:
            return write_folder(chunks, format, folder, self.sort.budget)

    def close_account(self, account: ScanAccount, input: Input) -> Statistics:
        """Raises InputError for what only all of the input could show, or WrongGuess if that is against the plan."""
        account.audit.finish()
        if isinstance(input.source, FileSource):
            reading = input.scanner.reading
            input.source.confirm(reading.checks, account.evidence, account.audit.keys if reading.takes_all else None)
        elif isinstance(input.source, Stored):
            del account.counters["rows_read"], account.counters["empty_values"]
        for probing in input.scanner.probings:
            account.statistics, counts = probing.finish(account.statistics)
            account.counters.update(counts)
        self.result._set_first_skipped(self.result._first_skipped or account.audit.first_skipped)
        self.result.counters.update(account.counters)
        return Statistics(account.counters["records_shuffled"], account.statistics)

    def begin_output(self, reducer: Reducer, parts: int) -> None:
        self.returned, self.kinds, self._side_names = Returned(), [], reducer.side_names
        self._last_groups = {}
        self.result.counters["rows_written"] = 0
        self.result.partition_records, self.result.partition_rows = [0] * parts, [0] * parts
        if reducer.side_names:
            self.result.largest_groups = {name: [] for name in reducer.side_names}
        for name in reducer.counter_names:
            self.result.counters[name] = 0
        for name in filter(None, reducer.side_names):
            self.result.counters.update({f"{name}_rows": 0, f"{name}_unmatched": 0})

    def count(self, report: Written | UserCounts | Returned) -> None:
        if isinstance(report, UserCounts):
            self.result.user_counters.update(report.counts)
        elif isinstance(report, Returned):
            self.returned = self.returned.then(report)
        else:
            self._count_written(report)

    def _count_written(self, written: Written) -> None:
        result, self.returned = self.result, self.returned.then(written.returned)
        result.partition_records[written.part] += written.records
        result.partition_rows[written.part] += written.rows
        result.counters.update(
            rows_written=written.rows, rows_skipped=written.skipped, formulas_defused=written.defused
        )
        result.counters.update(written.counters)
        result._set_first_skipped(result._first_skipped or written.first_skipped)
        absent = frozenset(["absent"] if self.kinds and written.kinds else [])
        self.kinds = [ours | theirs for ours, theirs in zip_longest(self.kinds, written.kinds, fillvalue=absent)]
        for name, side in zip(self._side_names, written.sides, strict=True):
            if name:
                result.counters.update({f"{name}_rows": side.rows, f"{name}_unmatched": side.unmatched})
            self._note_groups(name, side.largest)

    def _note_groups(self, name: str, largest: list[tuple[int, bytes]]) -> None:
        """The pieces of a divided group come one after another, each as its task's only group."""
        noted = self.result.largest_groups[name]
        if len(largest) == 1:
            [(size, key)], (before, last_key) = largest, self._last_groups.get(name, (0, None))
            if key == last_key:
                noted = [group for group in noted if group != (plain_key(key), before)]
                largest = [(before + size, key)]
            self._last_groups[name] = largest[0]
        groups = [*noted, *((plain_key(key), size) for size, key in largest)]
        self.result.largest_groups[name] = sorted(groups, key=lambda group: -group[1])[:NOTED_GROUPS]


def plain_key(encoded: bytes) -> Any:
    fields = tuple(field.value if isinstance(field, desc) else field for field in decode_key(encoded))
    return fields[0] if len(fields) == 1 else fields


def rows_in(chunks: Iterator[tuple[Part, Buffer]]) -> Merge:
    """Opens a cursor over chunks of packed rows."""
    return Merge([ChunkReader(chunk for _, chunk in chunks)])
