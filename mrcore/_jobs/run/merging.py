"""The exchange that sorts nothing: inputs that are in order are read side by side, and cut into ranges as they come.

Each input is a feed, whose tasks make small runs in memory. Once every feed has passed a key, all the records before
that key are in hand, and are one range for the reducer. So several workers read, while others reduce.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack

from mrcore._engine.budget import KIB, MIB, SMALLEST_TABLE, Budget, Room
from mrcore._engine.external_sort import SMALLEST_WINDOW, ExternalSort, GroupPrefix, Range, Slice, SortedRuns
from mrcore._formats.base import Sizing
from mrcore._io.codecs import codec_of_file
from mrcore._jobs.plan.records import Records
from mrcore._jobs.plan.reducers.base import Collecting, Reducer
from mrcore._jobs.run.scanning import Scanner, Span, SplitScan
from mrcore._jobs.run.tasks import Begun, Work
from mrcore._native.base.memory import Buffer
from mrcore._native.keys.partitioning import Partitioner
from mrcore._native.rows.ordered_rows import OrderCheck, RunCollector
from mrcore._native.sort.runs import START, Run, RunSearch, RunWriter, size_bound
from mrcore._native.sort.sort_buffer import Sorter
from mrcore._scans.files import FileSource
from mrcore._scans.opening import MapTask, WholeFiles
from mrcore._tuples import NamedTuple
from mrcore._workers.pool import Items, Product, Worker

# One merge must be able to read all the runs that these allow.
MOST_FEEDS, MOST_HELD_RUNS, MOST_SPILLED_RUNS = 100, 400, 6
TEXT_READER = 2 * MIB  # A thread that reads text has about this much in buffers.


def sizing_for(room: Room, threads: int) -> Sizing:
    """A split's runs should fit its thread's backlog, so that the thread need not wait for the one before it."""
    size = min(max(room.backlog, 256 * KIB), 4 * MIB)
    return Sizing(threads, size, max(min(size, MIB), size // 2), largest=size)


class Reader(NamedTuple):
    """One input that is in order."""

    tasks: Callable[[Sizing], Iterator[MapTask | WholeFiles]]
    size: int
    cost: int  # Each thread that reads it takes this much memory.


def readers_of(files: FileSource, stack: ExitStack) -> list[Reader]:
    """Opens each of several files, none of which is a pipe."""
    readers = []
    for number, path in enumerate(files.paths):
        if opened := stack.enter_context(files.opener.open(path)):
            files.check_columns(number, opened)
            codec = codec_of_file(path)
            cost = opened.table.reader_size or TEXT_READER + (codec.expander_size + 5 * MIB if codec else 0)
            tasks = lambda sizing, number=number, opened=opened: opened.tasks(number, sizing, 0)  # noqa: E731
            readers.append(Reader(tasks, files.sizes[number], cost))
    return readers


def threads_for(readers: Sequence[Reader], budget: Budget, room: int) -> list[int]:
    """Each has a thread. The larger ones have more, as far as there is `room`."""
    threads, room = [1] * len(readers), room - sum(reader.cost for reader in readers)
    total = sum(reader.size for reader in readers)
    for place, reader in enumerate(readers):
        wanted = round(budget.workers * reader.size / total) if total else budget.workers
        threads[place] += (more := max(min(wanted - 1, room // reader.cost), 0))
        room -= more * reader.cost
    return threads


class Stretch(NamedTuple):
    """The records of some consecutive rows. No later row of their input has a key before the last one's."""

    runs: list[Run]
    first_key: bytes | None  # Only the first stretch of a split has it.
    last_key: bytes


class SpentRuns:
    """The runs that have been reduced. A new run takes the memory of one, so they add nothing to the most in use."""

    def __init__(self, room: Room) -> None:
        self._runs, self._largest = deque[Run](), 2 * room.run

    def following(self, ranges: Iterable[Range], sides: Collection[int], distance: int) -> Iterator[Range]:
        """Yields the same ranges. Each is done with once the caller has taken the range `distance` after it."""
        under_way: deque[Range] = deque()
        for records in ranges:
            done = under_way.popleft() if len(under_way) == distance else None
            for run, _, stop in (part for side in sides for part in done.side(side).slices) if done else ():
                if run.file is None and stop.record >= run.size and run.size <= self._largest:
                    self._runs.append(run)
            under_way.append(records)
            yield records

    def take(self) -> Run | None:
        try:
            return self._runs.pop()
        except IndexError:
            return None


class FeedWork(Work):
    """Each task yields Begun, its stretches as Products, and then Scanned."""

    def __init__(self, scanner: Scanner, reducer: Reducer, run_size: int, spent: SpentRuns) -> None:
        super().__init__([])
        self._spent = spent
        self._scanner, self._reducer, self._run_size = scanner, reducer, run_size

    def __call__(self, task: MapTask | WholeFiles, worker: Worker) -> Items:
        records = self._scanner.records
        maker: FoldedRuns | PlainRuns
        if records.folded or records.ranked:
            maker = FoldedRuns(self._scanner, self._reducer, self._run_size)
        else:
            maker = PlainRuns(records, self._run_size, self._spent)
        check, counters = maker.collector, Counter[str]()

        def drive(scan: SplitScan) -> Items:
            yield Begun(0, scan.began)
            check.begin(scan.task.number, None)
            for progress in scan.steps():
                yield progress
                if runs := maker.take():
                    first_key = None if counters else check.first_key
                    counters.update(records_shuffled=sum(run.records for run in runs))
                    yield Product(Stretch(runs, first_key, check.last_key), sum(run.size for run in runs))

        scanned = yield from self._scanner.scan(task, check, drive)
        yield scanned._replace(span=Span.of(check), counters={**(scanned.counters or {}), **counters})


class PlainRuns:
    """Makes a record of each row."""

    def __init__(self, records: Records, size: int, spent: SpentRuns) -> None:
        self.collector, self._size, self._spent = RunCollector(records.layout(0), records.is_bare), size, spent
        self._begin()

    def _begin(self) -> None:
        self._writer = RunWriter(None, size_bound(self._size + 32 * KIB))
        self.collector.write_to(self._writer, self._size, self._spent.take())

    def take(self) -> list[Run]:
        run = self._writer.finish()
        self._begin()
        return [run] if run.records else []


class FoldedRuns:
    """Has a reducer's combiner make the records. It gives them in an order of its own, so each few are sorted."""

    def __init__(self, scanner: Scanner, reducer: Reducer, size: int) -> None:
        self._sorter, self._runs = Sorter(size, self._add), list[Run]()
        at = Collecting(scanner.records, Partitioner(1), SMALLEST_TABLE, lambda **_: self._sorter)
        self.collector = OrderCheck(scanner.records.order_layout(), reducer.collector(at))

    def _add(self, sorter: Sorter) -> None:
        if sorter.count:
            sorter.sort_into(writer := RunWriter(None, size_bound(sorter.record_bytes)))
            sorter.clear(sorter.limit)
            self._runs.append(writer.finish())
        self.collector.pause(True)

    def take(self) -> list[Run]:
        self.collector.finish()
        self._add(self._sorter)
        self.collector.pause(False)
        runs, self._runs = self._runs, []
        return runs


class Feed:
    """The records of one input that have been read and are not yet in a range."""

    def __init__(self, side: int, items: Iterator[object] | None, slices: Sequence[Slice] = ()) -> None:
        self.side, self.slices, self._items = side, list(slices), items
        self.last_key = b""

    @classmethod
    def of_sorted(cls, side: int, runs: SortedRuns) -> Feed:
        return cls(side, None, runs.whole().slices)

    @property
    def is_open(self) -> bool:
        return self._items is not None

    def read(self) -> int:
        """Takes the next stretch, and returns its size."""
        is_in_order = True  # Otherwise the split's end brings the error.
        for item in self._items or ():
            if isinstance(item, Product):
                runs, first_key, last_key = item.contents
                if is_in_order := is_in_order and (first_key is None or first_key >= self.last_key):
                    self.slices += [Slice(run, START, run.end) for run in runs]
                    self.last_key = last_key
                    return len(item)
        self._items = None
        return 0

    def before(self, key: bytes | None, with_equal: bool, block: Buffer) -> list[Slice]:
        """Gives up the records before a key, and perhaps those that have it. With no key it gives up all."""
        given, kept = [], []
        for run, start, stop in self.slices:
            cut = stop if key is None else RunSearch(run, block).find(key, with_equal)
            if start.record < cut.record:
                given.append(Slice(run, start, cut))
            if cut.record < stop.record:
                kept.append(Slice(run, max(start, cut), stop))
        self.slices = kept
        return given

    def held(self) -> list[Slice]:
        return [part for part in self.slices if part.run.file is None]

    def spill(self, sort: ExternalSort, counters: Counter[str]) -> None:
        """Spilled runs of like size are merged, which keeps them few at little cost."""
        count, size = len(self.held()), size_of(self.held())
        while count and count < len(self.slices):
            if len(self.slices) - count < MOST_SPILLED_RUNS and size_of([self.slices[-count - 1]]) > 2 * size:
                break
            count, size = count + 1, size + size_of([self.slices[-count - 1]])
        if count:
            run = sort.copy(Range(0, merged := self.slices[-count:], SMALLEST_WINDOW).open())
            sort.release(part.run for part in merged if part.run.file and part.start == START)
            self.slices[-count:] = [Slice(run, START, run.end)]
            counters.update(spills=1, spilled_bytes=run.stored_size)


def slowest_of(feeds: Sequence[Feed]) -> Feed | None:
    return min((feed for feed in feeds if feed.is_open), key=lambda feed: feed.last_key, default=None)


def size_of(slices: Sequence[Slice]) -> int:
    return sum(stop.record - start.record for _, start, stop in slices)


def ranges_of(
    feeds: Sequence[Feed], group_prefix: GroupPrefix | None, room: Room, sort: ExternalSort, counters: Counter[str]
) -> Iterator[Range]:
    """Yields ascending ranges, in which equal keys come in the feeds' order. A `group_prefix` keeps groups whole."""
    reading, block = [feed for feed in feeds if feed.is_open], Buffer()
    while True:
        size = stretches = 0
        while size < room.range and stretches < MOST_HELD_RUNS // 8 and (feed := slowest_of(reading)):
            size, stretches = size + feed.read(), stretches + 1
        slowest = slowest_of(reading)
        end = slowest.last_key if slowest else None
        end = group_prefix(end) if end and group_prefix else end
        given, with_equal = [], not group_prefix
        for feed in feeds:
            given += [(feed.side, part) for part in feed.before(end, with_equal, block)]
            with_equal &= feed is not slowest  # It may have more of this key, which come before the later feeds'.
        if given:
            yield Range(0, [part for _, part in given], SMALLEST_WINDOW, [side for side, _ in given])
        if end is None:
            return
        held = [part for feed in reading for part in feed.held()]
        if len(held) > MOST_HELD_RUNS - MOST_FEEDS or sum(part.run.size for part in held) > room.held:
            for feed in reading:
                feed.spill(sort, counters)
