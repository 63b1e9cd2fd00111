"""The engine as tasks see it: lines go in, and come out partitioned and sorted."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from mrcore._engine.merging import narrow_on
from mrcore._engine.ranges import Cut, Range, Slice, whole, window_for
from mrcore._engine.run_building import RunBuilder
from mrcore._engine.store import Store
from mrcore._native.base.memory import Buffer
from mrcore._native.hadoop.keyfields import KeyFields
from mrcore._native.hadoop.streaming_records import LineCollector, PairReader
from mrcore._native.keys.partitioning import Partitioner
from mrcore._native.sort.runs import Run
from mrcore._workers.children import PIECE, Take
from mrcore._workers.crew import Lane

Steps = Generator[int, None, None]
Producer = Callable[[Take], Steps]  # hands its text to a taker, piece by piece
Filter = Callable[[Iterator[bytes], Take], Steps]  # the same, made from other text


class KeyCut(NamedTuple):
    """Where a line's key ends: at the separator after `fields` fields. With 0 fields the whole line is the key."""

    separator: bytes
    fields: int
    kept: bool = False  # whether the separator stays, as the start of the value


class Collected(NamedTuple):
    runs: list[Run]
    lines: int
    size: int


class LineShuffle:
    """Any number of a crew's tasks may use it at once."""

    def __init__(self, store: Store, partitioner: Partitioner, order: KeyFields | None = None) -> None:
        self.store, self._partitioner, self._order = store, partitioner, order

    def builder(self, lane: Lane) -> RunBuilder:
        """The other half of the lane's share is for a merge that feeds it."""
        builder: RunBuilder = lane.kept or RunBuilder(self.store, lane.number, self.store.budget.share // 2)
        lane.kept = builder
        return builder

    def collect(self, source: Producer, cut: KeyCut, lane: Lane) -> Generator[int, None, Collected]:
        builder = self.builder(lane)
        collector = LineCollector(cut, builder.sorter, self._partitioner, self._order)
        yield from source(collector.feed)
        collector.finish()
        return Collected(builder.seal(), collector.lines, collector.size)

    def through(self, stage: Filter, runs: list[Run], separator: bytes | None, lane: Lane) -> Producer:
        """What `stage` makes of one task's sorted lines. The runs are released afterwards."""

        def source(take: Take) -> Steps:
            few = yield from narrow_on(lane, runs, self.store)
            yield from stage(self.lines(whole(few, self.store.budget), separator), take)
            self.store.release(few)

        return source

    def parts(self, runs: list[Run], split_keys: Iterable[bytes]) -> Iterator[Range]:
        """One range from each split key to the next, even if it is empty."""
        window = window_for(runs, self.store.budget)
        cuts = (Cut(key).positions(runs) for key in chain([b""], split_keys))
        for number, (starts, stops) in enumerate(pairwise(chain(cuts, [[run.end for run in runs]]))):
            slices = [part for part in map(Slice, runs, starts, stops) if part.start[1] < part.stop[1]]
            yield Range(number, slices, window)

    def reader(self, records: Range, separator: bytes | None) -> PairReader:
        return PairReader(records.open(), self._partitioner.label_size, self._order is not None, separator)

    def lines(self, records: Range, separator: bytes | None) -> Iterator[bytes]:
        reader, buffer = self.reader(records, separator), Buffer()
        more = True
        while more:
            buffer.clear(4 * PIECE)
            more = reader.fill(buffer, PIECE)
            yield bytes(memoryview(buffer))


def copy(pieces: Iterator[bytes], take: Take) -> Steps:
    """The stage that changes nothing."""
    for piece in pieces:
        take(piece)
        yield 0
