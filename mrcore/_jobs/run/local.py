"""The back end that runs tasks on this machine: in threads, or in processes if they call a user's function."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import TYPE_CHECKING, Any

from mrcore._engine.budget import KIB, MIB
from mrcore._engine.external_sort import Pace, Range, SortedRuns, read_runs
from mrcore._engine.machine import descriptor_bound, spill_folder, usable_cores
from mrcore._formats.base import Sizing
from mrcore._formats.objects import IterableTable
from mrcore._formats.outputs import OutputFormat, Packed, Part
from mrcore._jobs.plan.records import Records
from mrcore._jobs.plan.reducers.base import Reducer, Statistics
from mrcore._jobs.plan.reducers.pieces import LargeGroup, Piece
from mrcore._jobs.plan.reducers.rows import RowReducer
from mrcore._jobs.run.back_end import BackEnd, Chunks, Input, Placement, Ready, ScanAccount, Stored, rows_in
from mrcore._jobs.run.result import phase
from mrcore._jobs.run.scanning import Numbered, Scanned, Scanner
from mrcore._jobs.run.tasks import Begun, MapWork, ReduceWork, Rules, StreamWork, UserCounts, Written
from mrcore._native.base.memory import Buffer
from mrcore._native.keys.partitioning import KeySample
from mrcore._native.sort.grouping import natural_prefix
from mrcore._native.sort.merge import Merge
from mrcore._native.sort.runs import Run
from mrcore._scans.audit import are_plain
from mrcore._scans.files import FileSource
from mrcore._scans.opening import MapTask, WholeFiles
from mrcore._scans.sources import Source
from mrcore._tuples import NamedTuple
from mrcore._workers.pool import Items, Pool, Product, Progress, Worker

if TYPE_CHECKING:
    from mrcore._jobs.run.merging import Reader
    from mrcore._jobs.run.probing import HeldTable
    from mrcore._workers.processes import ProcessPool

# A split must repay its task's start, which a function's cost on each row does sooner.
SMALLEST_PYTHON_SPLIT, SMALLEST_NATIVE_SPLIT = 64 * KIB, 4 * MIB
# A stream holds back its start until it has passed one of these, so that a small input with a fault gives no output.
HELD_ROWS, HELD_BYTES = 10_000, 256 * KIB

Kept = dict[int, list[Run]]  # Each part has its runs.


class Sorted(NamedTuple):
    runs: SortedRuns
    prefix_size: int
    sample: KeySample | None  # With one, the partitions are ranges of the keys.
    split_keys: Sequence[bytes]


class Unread(NamedTuple):
    """A presorted input, which the last phase will read."""

    input: Input
    readers: list[Reader]
    room: int  # Its readers may take this much memory.


class LocalBackEnd(BackEnd[Sorted | Unread, Kept]):
    _processes: ProcessPool | None = None
    _sorted: tuple[SortedRuns | HeldTable, ...] = ()

    def prepare(self, libraries: Sequence[str], size: int) -> None:
        """Starts the workers before any run is made, since they can read only those that are spilled."""
        if self._processes is None:
            from mrcore._workers.processes import ProcessPool

            budget, modules = (
                self.sort.budget,
                [*libraries, "mrcore._jobs.plan.reducers.frame_calls"] if libraries else [],
            )
            pool = ProcessPool(budget.workers, budget.backlog, self.sort.share(), modules, usable_cores())
            self._processes = self.stack.enter_context(closing(pool))
        self._processes.warm_up(1 + size // MIB)

    def exchange(self, input: Input, reducer: Reducer, placement: Placement) -> tuple[Sorted, Statistics]:
        partitioner, samples = placement.partitioner, placement.needs_sample
        # Items go to workers whole, so that a class from the caller's script goes with them.
        has_items = isinstance(getattr(input.source, "table", None), IterableTable)
        in_python = bool(input.scanner.reading.map or reducer.combiners or (reducer.functions and has_items))
        goes_by_place = samples or input.scanner.records.is_ordered or input.scanner.shuffles
        sizing = self._sizing(in_python)._replace(
            may_join=not (in_python or goes_by_place), is_costly=reducer.has_combiner and not in_python
        )
        account, sample = ScanAccount(), KeySample()
        work = MapWork(input.scanner, reducer, self.sort, partitioner, samples, self.sort.budget.bagged_values)
        with closing(self._scan(work, input, sizing, 1, account)) as results:
            for scanned in results:
                self.sort.add(scanned.runs)
                if scanned.sample:
                    sample.update(scanned.sample)
        work = scanned = None  # type: ignore[assignment]  # Their memory is now the merge's.
        statistics = self.close_account(account, input)
        with phase(self.result, "merge", None, False):
            runs = self.sort.finish(partitioner.split_keys(), len(reducer.sides), placement.partitions)
        self._sorted += (runs,)
        split_keys = placement.cuts(runs.records) if placement.cuts else runs.split_keys
        return Sorted(runs, partitioner.prefix_size, sample if samples else None, split_keys), statistics

    def merging(self, input: Input, sides: int) -> Unread | None:
        """It must be exchanged if its files are too many to hold open, or if they start with a pipe."""
        from mrcore._jobs.run.merging import MOST_FEEDS, TEXT_READER, Reader, readers_of

        source, room = input.source, self.sort.budget.room_for_feeds(1).readers // sides
        if isinstance(source, Stored):
            return Unread(input, [Reader(lambda _: tasks_of(source), 0, TEXT_READER)], room)
        if not (isinstance(source, FileSource) and source.paths[1:]):
            tasks = partial(source.tasks, input.scanner.reading.source_names, parts=1)
            return Unread(input, [Reader(tasks, source.size or 0, source.table.reader_size or TEXT_READER)], room)
        if not source.is_repeatable or len(source.paths) > min(MOST_FEEDS, descriptor_bound()) // sides:
            return None
        with ExitStack() as stack:
            readers = readers_of(source, stack)
            if len(readers) > 2 and sum(reader.cost for reader in readers) > room:
                return None
            self.stack.push(stack.pop_all())
        return Unread(input, readers, room)

    def lookup_table(self, side: Sorted | Unread, records: Records) -> HeldTable | None:
        from mrcore._jobs.run.probing import HeldTable

        assert isinstance(side, Sorted)
        if held := HeldTable.of(side.runs, records.layout(side.prefix_size), self.sort, self._pool(False)):
            self._sorted += (held,)
            self.stack.callback(held.release)
        return held

    def discard(self) -> None:
        self.sort.discard()
        for runs in self._sorted:
            runs.release()

    def _sizing(self, in_python: bool) -> Sizing:
        budget = self.sort.budget
        smallest = SMALLEST_PYTHON_SPLIT if in_python else min(budget.short_run, SMALLEST_NATIVE_SPLIT)
        return Sizing(budget.workers, smallest, budget.input_chunk, exact=in_python, batch_slice=budget.batch_slice)

    def _scan(
        self, work: MapWork | StreamWork, input: Input, sizing: Sizing, parts: int, account: ScanAccount
    ) -> Items:
        source, pool, size = input.source, self._pool(sizing.exact), None
        tasks: Iterator[MapTask | WholeFiles | Numbered]
        with ExitStack() as stack:
            if isinstance(source, Stored):
                tasks = tasks_of(source)
            else:
                pool.size, size = self.sort.budget.library_workers(source.table.reader_size), source.size
                tasks = self._tasks(source, input.scanner, sizing, parts, stack)
            progress = stack.enter_context(phase(self.result, "map", size, self.options.progress))
            yield from stack.enter_context(closing(self._accounted(pool, work, tasks, source, account, progress)))

    def _tasks(
        self, source: Source, scanner: Scanner, sizing: Sizing, parts: int, stack: ExitStack
    ) -> Iterator[MapTask | WholeFiles | Numbered]:
        if not (isinstance(source, FileSource) and scanner.needs_numbers):
            return source.tasks(scanner.reading.source_names, sizing, parts)
        from mrcore._jobs.run.numbering import numbered

        sizing = sizing._replace(chunk=sizing.chunk // 2)  # Twice as many tasks are in hand.
        tasks = source.tasks(scanner.reading.source_names, sizing, parts)
        return stack.enter_context(closing(numbered(tasks, self._pool(False), sizing.chunk)))

    def _accounted(
        self,
        pool: Pool,
        work: Callable[[Any, Worker], Items],
        tasks: Iterator[MapTask | WholeFiles | Numbered],
        source: Source | Stored,
        account: ScanAccount,
        progress: Progress | None,
    ) -> Items:
        """Yields the items of tasks that guessed right, in the input's order. The others are run again."""
        begun, is_wanted = deque[MapTask | WholeFiles](), True
        with closing(pool.run(work, noting(tasks, begun), progress)) as items:
            for item in items:
                if isinstance(item, UserCounts):
                    self.count(item)
                elif not isinstance(item, Scanned):
                    if isinstance(item, Begun):
                        is_wanted = account.expects(begun[0].number, getattr(begun[0], "split", None), item.position)
                    if is_wanted:
                        yield item
                elif again := account_for(begun.popleft(), item, source, account):
                    self.sort.release(item.runs)
                    begun.appendleft(again)
                    pool.run_next(again)
                else:
                    yield item
        for runs in source.kept.values() if isinstance(source, Stored) else ():
            self.sort.release(runs)
            runs.clear()

    def chunks(self, ready: Ready, format: OutputFormat) -> Chunks:
        self.begin_output(ready.stage.reducer, ready.parts)
        last_phase = self._reduce if ready.stage.exchange else self._stream
        if any(isinstance(input, Unread) for input in ready.inputs):
            last_phase = self._merge
        with closing(last_phase(ready, format)) as items:
            for item in items:
                if isinstance(item, Part | Begun):
                    part = item if isinstance(item, Part) else Part(item.part)
                elif isinstance(item, Buffer | Product):
                    yield part, item
                else:
                    self.count(item)

    def _stream(self, ready: Ready, format: OutputFormat) -> Items:
        """Splits are small, since a worker whose output is not yet wanted soon has to wait."""
        [input], reducer, account = ready.inputs, ready.stage.reducer, ScanAccount()
        assert isinstance(reducer, RowReducer)
        sizing, largest = self._sizing(bool(input.scanner.reading.map)), min(self.sort.budget.backlog // 2, 4 * MIB)
        sizing = sizing._replace(
            smallest=min(sizing.smallest, largest), chunk=min(sizing.chunk, largest), largest=largest
        )
        held: list[Any] | None = []
        size = 0
        with closing(
            self._scan(StreamWork(input.scanner, reducer, format), input, sizing, ready.parts, account)
        ) as items:
            for item in items:
                if held is not None and (size >= HELD_BYTES or account.counters["rows_read"] >= HELD_ROWS):
                    yield from held
                    held = None
                if isinstance(item, Scanned):
                    continue
                if held is None:
                    yield item
                elif isinstance(item, Buffer):
                    held.append(Buffer())
                    held[-1].extend(memoryview(item))
                    size += len(item)
                else:
                    held.append(item)
        self.close_account(account, input)
        yield from held or ()

    def _reduce(self, ready: Ready, format: OutputFormat) -> Items:
        reducer, budget = ready.stage.reducer, self.sort.budget
        (_, prefix_size, sample, split_keys), *others = inputs = ready.inputs
        for other in others if sample else ():
            sample.update(other.sample)
        split_keys = sample.split_keys(ready.parts) if sample else split_keys
        runs = SortedRuns.side_by_side([one.runs for one in inputs], split_keys)
        prefix = partial(natural_prefix, prefix_size=prefix_size, fields=reducer.records[0].group_fields)
        in_python = bool(reducer.functions) or (reducer.schema is None and ready.stage.calls_python)
        pace = Pace(budget) if in_python or others else None
        division = None if in_python else reducer.division
        ranges = runs.ranges(prefix if reducer.needs_whole_groups else None, pace=pace, division=division)
        if in_python and self._processes:
            self._processes.warm_up(1 + runs.size // MIB)
        work, made = ReduceWork(reducer, format, ready.statistics, prefix_size, self._rules()), 0
        tasks = self._divided(ranges, runs, reducer, prefix_size)
        tasks = iter([runs.whole()]) if reducer.needs_a_task(ready.statistics) else tasks
        with (
            phase(self.result, "reduce", runs.size, self.options.progress) as progress,
            closing(runs.merge(work, tasks, self._pool(in_python), progress)) as items,
        ):
            for item in items:
                if isinstance(item, Buffer | Product):
                    made += len(item)
                elif pace and isinstance(item, Written):
                    pace.note(item.records * runs.size / runs.records, made)
                    made = 0
                yield item

    def _divided(
        self, ranges: Iterator[Range], runs: SortedRuns, reducer: Reducer, prefix_size: int
    ) -> Iterator[Range | Piece]:
        def each(pieces: Sequence[Range], work: Callable[[Merge], Items]) -> Items:
            """Its reads are plain, because earlier tasks may still hold their windows."""
            unmapped = [piece._replace(window=0) for piece in pieces]
            return runs.merge(lambda piece, _: work(piece.open()), unmapped, self._pool(False), is_last=False)

        for prefix, some in groupby(ranges, attrgetter("group")):
            if prefix is None:
                yield from some
                continue
            pieces, key = list(some), prefix[prefix_size:]
            group = LargeGroup(key, pieces, runs.joined(pieces), prefix_size, self.sort.budget, partial(each, pieces))
            yield from reducer.pieces(group) if pieces[1:] else pieces

    def _merge(self, ready: Ready, format: OutputFormat) -> Items:
        from mrcore._jobs.run.merging import Feed, FeedWork, SpentRuns, ranges_of, sizing_for, threads_for

        reducer, budget, feeds = ready.stage.reducer, self.sort.budget, []
        unread = {side: one for side, one in enumerate(ready.inputs) if isinstance(one, Unread)}
        readers = [reader for one in unread.values() for reader in one.readers]
        room, accounts = budget.room_for_feeds(max(len(readers), 1)), {side: ScanAccount() for side in unread}
        size, spent = sum(reader.size for reader in readers), SpentRuns(room)
        with phase(self.result, "reduce", size, self.options.progress) as progress, ExitStack() as stack:
            for side, one in enumerate(ready.inputs):
                if side not in unread:
                    feeds.append(Feed.of_sorted(side, one.runs))
                    continue
                work = FeedWork(one.input.scanner, reducer, room.run, spent)
                for reader, threads in zip(one.readers, threads_for(one.readers, budget, one.room), strict=True):
                    (pool := Pool(threads, room.backlog)).cancelled = self.cancelled
                    tasks = reader.tasks(sizing_for(room, threads))
                    items = self._accounted(pool, work, tasks, one.input.source, accounts[side], progress)
                    feeds.append(Feed(side, stack.enter_context(closing(items))))
            prefix = partial(natural_prefix, prefix_size=0, fields=reducer.records[0].group_fields)
            counters = self.result.counters
            ranges = ranges_of(feeds, prefix if reducer.needs_whole_groups else None, room, self.sort, counters)
            reducing = ReduceWork(reducer, format, ready.statistics, 0, self._rules())
            pool = self._pool(False)
            ranges = spent.following(ranges, unread, pool.tasks_ahead)
            yield from stack.enter_context(closing(pool.run(reducing, ranges)))
        statistics = list(ready.statistics)
        for side, one in unread.items():
            statistics[side] = self.close_account(accounts[side], one.input)
        reducer.check(statistics)

    def _rules(self) -> Rules:
        options = self.options
        return Rules(self.sort.budget, options.conventions, options.skip_bad_records, spill_folder(options.tmp))

    def keep(self, ready: Ready) -> Kept:
        with closing(self.chunks(ready, Packed())) as chunks:
            kept = {part.number: self.sort.keep(rows_in(some)) for part, some in groupby(chunks, itemgetter(0))}
        for one in ready.inputs:
            if isinstance(one, Sorted):
                one.runs.release()
        return kept

    def rows_of(self, kept: Kept) -> Iterable[Merge]:
        return map(read_runs, kept.values())

    def _pool(self, in_python: bool) -> Pool:
        budget = self.sort.budget
        pool = self._processes if in_python and self._processes else Pool(budget.workers, budget.backlog)
        pool.size, pool.cancelled = budget.workers, self.cancelled
        return pool


def tasks_of(stored: Stored) -> Iterator[MapTask]:
    rows_before = 0
    for part, runs in stored.kept.items():
        yield from (MapTask(0, split, part=part) for split in stored.columns.splits(runs, rows_before))
        rows_before += sum(run.records for run in runs)


def account_for(
    task: MapTask | WholeFiles, scanned: Scanned, source: Any, account: ScanAccount
) -> MapTask | WholeFiles | None:
    """Takes a task's result, or returns the task without its guess if that was wrong."""
    if isinstance(task, MapTask):
        is_right = account.accept(task.number, task.split, scanned)
        return None if is_right else task._replace(split=task.split.starting_at(account.positions[task.number]))
    if task.joins and not are_plain(scanned.observations):
        return task._replace(joins=False)
    assert isinstance(source, FileSource)
    for number in scanned.unlike:
        source.check_file(number)
    account.accept(task.number, None, scanned)
    return None


def noting(tasks: Iterator[Any], begun: deque[MapTask | WholeFiles]) -> Iterator[Any]:
    for task in tasks:
        begun.append(task.task if isinstance(task, Numbered) else task)
        yield task
