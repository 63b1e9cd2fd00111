"""Running a job whose tasks are programs: map and combine each split, and then reduce each partition."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import closing
from functools import partial

from mrcore._engine.external_sort import ExternalSort, Range, SortedRuns
from mrcore._engine.machine import descriptor_bound
from mrcore._piped.shuffle import Collected, Filter, KeyCut, LineShuffle, Producer, Steps, copy
from mrcore._piped.splits import LineSplit
from mrcore._tuples import NamedTuple
from mrcore._workers.children import Take
from mrcore._workers.pool import Items, Pool, Task, Worker


class ProgramTask(NamedTuple):
    number: int
    split: LineSplit | None = None  # Only a map task has a split.


class Rules(NamedTuple):
    """How lines pass between programs."""

    roles: Container[str]  # These roles, of mapper, combiner and reducer, have a program. Others pass lines on.
    map_cut: KeyCut
    combined_cut: KeyCut
    separator: bytes | None  # This joins a key to its value for a combiner or reducer. With None, they get only keys.
    combines_nothing: bool = False  # A combiner runs even if its mapper wrote nothing.


class PipedJob(ABC):
    """A job whose mapper, combiner and reducer are programs that read and write lines.

    A subclass says how programs are run, what a mapper reads, where the parts are cut and how they are written.
    """

    def __init__(self, shuffle: LineShuffle, rules: Rules) -> None:
        self.shuffle, self.rules = shuffle, rules
        budget = shuffle.sort.budget
        # With its pipes, a task holds about twice the descriptors of other work.
        self._pool = Pool(min(budget.workers, max(1, descriptor_bound() // 2)), budget.backlog)

    @abstractmethod
    def run_program(self, role: str, task: ProgramTask, pieces: Iterator[bytes], take: Take) -> Steps: ...

    @abstractmethod
    def mapper_input(self, split: LineSplit) -> Iterator[bytes]: ...

    @abstractmethod
    def split_keys(self, runs: SortedRuns, mapped_size: int) -> Iterable[bytes]: ...

    @abstractmethod
    def write_part(self, number: int, source: Producer, records: Range | None, worker: Worker) -> Steps:
        """Writes what `source` produces as one part. `records` is the reducer's input, or None in a map-only job."""

    def count(self, name: str, amount: int) -> None:  # noqa: B027
        """Adds to one of Hadoop's counters. It does nothing unless a subclass keeps counters."""

    def run(self, splits: Iterable[LineSplit], has_reducers: bool) -> None:
        tasks = map(ProgramTask._make, enumerate(splits))
        if not has_reducers:
            list(self._pool.run(failing_together(self._map_only), tasks))
            return
        mapped_size = 0
        with closing(self._pool.run(failing_together(self._map), tasks)) as results:
            for runs, _, size in results:
                self.shuffle.sort.add(runs)
                mapped_size += size
                runs.clear()
        self.reduce(self.shuffle.sort, mapped_size)

    def reduce(self, sort: ExternalSort, mapped_size: int) -> None:
        def reduce_part(records: Range, worker: Worker) -> Steps:
            pieces = self.shuffle.lines(records, self.rules.separator)
            reducer = partial(self._filter("reducer", ProgramTask(records.partition)), pieces)
            return self.write_part(records.partition, reducer, records, worker)

        runs = sort.finish()
        self.count("Reduce input records", runs.records)
        list(runs.merge(failing_together(reduce_part), runs.partitions(self.split_keys(runs, mapped_size)), self._pool))

    def _filter(self, role: str, task: ProgramTask) -> Filter:
        return partial(self.run_program, role, task) if role in self.rules.roles else copy

    def _map_only(self, task: ProgramTask, worker: Worker) -> Steps:
        source = self._mapper(task)
        if "combiner" in self.rules.roles:
            source = self._combiner(task, (yield from self.shuffle.collect(source, self.rules.map_cut, worker)), worker)
        yield from self.write_part(task.number, source, None, worker)

    def _map(self, task: ProgramTask, worker: Worker) -> Items:
        mapped = yield from self.shuffle.collect(self._mapper(task), self.rules.map_cut, worker)
        self.count("Map output records", mapped.lines)
        if "combiner" in self.rules.roles and (mapped.runs or self.rules.combines_nothing):
            self.count("Combine input records", mapped.lines)
            mapped = yield from self.shuffle.collect(
                self._combiner(task, mapped, worker), self.rules.combined_cut, worker
            )
            self.count("Combine output records", mapped.lines)
        yield mapped

    def _mapper(self, task: ProgramTask) -> Producer:
        assert task.split
        return partial(self._filter("mapper", task), self.mapper_input(task.split))

    def _combiner(self, task: ProgramTask, mapped: Collected, worker: Worker) -> Producer:
        return self.shuffle.through(self._filter("combiner", task), mapped.runs, self.rules.separator, worker)


def failing_together(work: Callable[[Task, Worker], Items]) -> Callable[[Task, Worker], Items]:
    """Makes the first task that fails stop all the others, even those before it."""
    failures: list[Exception] = []

    def attempt(task: Task, worker: Worker) -> Items:
        with closing(work(task, worker)) as steps:
            if failures:
                raise failures[0]
            try:
                for step in steps:
                    if failures:
                        break
                    yield step
            except Exception as error:
                failures.append(error)
        if failures:
            raise failures[0]

    return attempt
