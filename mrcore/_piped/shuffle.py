"""The engine as tasks see it: lines go in, and come out partitioned and sorted."""

from collections.abc import Callable, Generator, Iterator

from mrcore._engine.external_sort import ExternalSort, Range
from mrcore._native.base.memory import Buffer
from mrcore._native.hadoop.keyfields import KeyFields
from mrcore._native.hadoop.streaming_records import LineCollector, PairReader
from mrcore._native.keys.partitioning import Partitioner
from mrcore._native.sort.runs import Run
from mrcore._tuples import NamedTuple
from mrcore._workers.children import PIECE, Take
from mrcore._workers.pool import Worker

Steps = Generator[int, None, None]
Producer = Callable[[Take], Steps]  # A producer hands its text to a function, piece by piece.
Filter = Callable[[Iterator[bytes], Take], Steps]  # A filter is a producer that reads other text.


class KeyCut(NamedTuple):
    """Where a line's key ends: at the separator after `fields` fields. With 0 fields the whole line is the key."""

    separator: bytes
    fields: int
    kept: bool = False  # The separator stays, as the start of the value.


class Collected(NamedTuple):
    runs: list[Run]
    lines: int
    size: int


class LineShuffle:
    """A shuffle of lines of text, which any number of a pool's tasks may use at once."""

    def __init__(self, sort: ExternalSort, partitioner: Partitioner, order: KeyFields | None = None) -> None:
        self.sort, self._partitioner, self._order = sort, partitioner, order

    def collect(self, source: Producer, cut: KeyCut, worker: Worker) -> Generator[int, None, Collected]:
        """Sorts the lines that `source` produces into runs, with each key ending where `cut` says."""
        builder = self.sort.builder(worker, is_fed_by_merge=True)
        collector = LineCollector(cut, builder.sorter, self._partitioner, self._order)
        yield from source(collector.feed)
        collector.finish()
        return Collected(builder.seal(), collector.lines, collector.size)

    def through(self, stage: Filter, runs: list[Run], separator: bytes | None, worker: Worker) -> Producer:
        """Returns a producer of what `stage` makes of one task's sorted lines. It releases the runs afterwards."""

        def source(take: Take) -> Steps:
            lines = yield from self.sort.finish_on(worker, runs)
            yield from stage(self.lines(lines.whole(), separator), take)
            lines.release()

        return source

    def reader(self, records: Range, separator: bytes | None) -> PairReader:
        return PairReader(records.open(), self._partitioner.prefix_size, self._order is not None, separator)

    def lines(self, records: Range, separator: bytes | None) -> Iterator[bytes]:
        reader, buffer = self.reader(records, separator), Buffer()
        more = True
        while more:
            buffer.clear(4 * PIECE)
            more = reader.fill(buffer, PIECE)
            yield bytes(memoryview(buffer))


def copy(pieces: Iterator[bytes], take: Take) -> Steps:
    """Passes text on unchanged."""
    for piece in pieces:
        take(piece)
        yield 0
