"""Cutting sorted runs into key ranges, so that every core can merge even for one output part."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, pairwise

from mrcore._engine.budget import KIB, MIB, Budget
from mrcore._native.base.memory import Buffer
from mrcore._native.sort.merge import Merge
from mrcore._native.sort.runs import START, ChunkReader, Position, Run, RunReader, RunSearch
from mrcore._tuples import NamedTuple

GroupPrefix = Callable[[bytes], bytes]  # From a key or a key's start, this gives the prefix that its group shares.

SMALLEST_WINDOW, LARGEST_WINDOW = 64 * KIB, MIB  # A smaller map costs more to make than to read.
BYTES_PER_RUN = 256 * KIB  # A range takes about this much of each run, to repay the search for its ends.
FEW_SLICES, SHORT_SLICE = 48, 512 * KIB  # Slices that are more and shorter than this are read without maps.
SAMPLES_PER_RANGE = 16  # This many samples keep ranges near their intended size.
MOST_SAMPLES = 1 << 15  # Each sample is a read, so very large inputs get fewer for each range.
SAMPLE_MEMORY = 4 * MIB
FEWEST_PIECES = 3


class Slice(NamedTuple):
    run: Run
    start: Position
    stop: Position


class Range(NamedTuple):
    """The records between two cuts. It can be pickled if its runs are spilled."""

    partition: int
    slices: list[Slice]
    window: int
    sides: Sequence[int] = ()  # If several inputs were cut at the same keys, this says which each slice is of.
    group: bytes | None = None  # If it is a piece of one large group, this is that group's prefix.

    @classmethod
    def joined(cls, pieces: Sequence["Range"], runs: Sequence[Run]) -> "Range":
        """Puts neighbours together again. Their slices are of these `runs`."""
        starts = {part.run: part.start for piece in reversed(pieces) for part in piece.slices}
        stops = {part.run: part.stop for piece in pieces for part in piece.slices}
        sides = {part.run: side for piece in pieces for part, side in zip(piece.slices, piece.sides, strict=True)}
        runs = [run for run in runs if run in starts]
        slices = [Slice(run, starts[run], stops[run]) for run in runs]
        return cls(pieces[0].partition, slices, pieces[0].window, [sides[run] for run in runs])

    def side(self, number: int) -> "Range":
        slices = [part for part, side in zip(self.slices, self.sides, strict=True) if side == number]
        return self._replace(slices=slices, sides=[number] * len(slices))

    def open_at(self, key: bytes) -> Merge:
        """Opens a second merge of the records, from `key` on. Its plain reads take no room from the first merge."""
        readers = []
        for run, start, stop in self.slices:
            search = RunSearch(run)
            search.resume_at(start)
            readers.append(RunReader(run, max(start, search.find(key, False)), stop, 0))
        return Merge(readers)

    @property
    def size(self) -> int:
        return sum(stop.record - start.record for _, start, stop in self.slices)

    def open(self, before: Sequence[Buffer] = (), after: Sequence[Buffer] = ()) -> Merge:
        """Opens a merge of the records, and of any that were copied from `before` and `after` them.

        Maps would cost more than they save for many short slices, or for blocks that outgrow the window, so those get
        plain reads.
        """
        is_scattered = len(self.slices) > FEW_SLICES and self.size < len(self.slices) * SHORT_SLICE
        window = 0 if is_scattered else self.window
        readers = [RunReader(*part, window if part.run.largest_block <= window else 0) for part in self.slices]
        earlier, later = ([ChunkReader(iter([copied])) for copied in some] for some in (before, after))
        return Merge([*earlier, *readers, *later])


class Cut(NamedTuple):
    """A place before the first record with `key` or, among equal keys, before a given block of a given run."""

    key: bytes
    run: int = -1
    block: int = 0
    starts_piece: bool = False  # A piece of a large group follows.

    def positions(self, searches: Sequence[RunSearch]) -> list[Position]:
        """Returns the cut's position in each run. A search goes on from its last place, so the cuts must ascend."""
        return [
            search.block_start(self.block) if number == self.run else search.find(self.key, number < self.run)
            for number, search in enumerate(searches)
        ]


class Division(NamedTuple):
    """How a group that would keep one worker busy for too long is cut into pieces."""

    keeps_ties: bool  # Records with equal keys stay in one piece.


class Pace:
    """A limit on the size of ranges whose output may be far larger than they are.

    A worker stalls once its backlog is full, so a range's output should fit in that.
    """

    def __init__(self, budget: Budget) -> None:
        self._backlog = budget.backlog
        self.largest = 0.0  # Until a range has been seen, each is as small as can be.

    def note(self, size: float, output: int) -> None:
        """Sets the limit from a range of `size` bytes that made `output` bytes."""
        self.largest = size * self._backlog / max(output, 1)


def whole(runs: Sequence[Run], budget: Budget) -> Range:
    return Range(0, [Slice(run, START, run.end) for run in runs], window_for(runs, budget))


def window_for(runs: Sequence[Run], budget: Budget) -> int:
    spilled = [run for run in runs if run.file]
    spare = budget.reading - sum(run.largest_block for run in spilled)
    return min(max(spare // max(len(spilled), 1), SMALLEST_WINDOW), LARGEST_WINDOW)


def searches_of(runs: Sequence[Run]) -> list[RunSearch]:
    block = Buffer()
    return [RunSearch(run, block) for run in runs]


def between(runs: Sequence[Run], starts: Sequence[Position], stops: Sequence[Position]) -> list[Slice]:
    return [part for part in map(Slice, runs, starts, stops) if part.start.record < part.stop.record]


def partition_ranges(runs: Sequence[Run], budget: Budget, split_keys: Iterable[bytes]) -> Iterator[Range]:
    """Yields one range from each split key to the next, even if it is empty."""
    window, searches = window_for(runs, budget), searches_of(runs)
    cuts = (Cut(key).positions(searches) for key in chain([b""], split_keys))
    for number, (starts, stops) in enumerate(pairwise(chain(cuts, [[run.end for run in runs]]))):
        yield Range(number, between(runs, starts, stops), window)


def cut_ranges(
    runs: Sequence[Run],
    budget: Budget,
    split_keys: Sequence[bytes] = (),
    group_prefix: GroupPrefix | None = None,
    only: int | None = None,
    pace: Pace | None = None,
    division: Division | None = None,
) -> Iterator[Range]:
    """Yields the ranges that hold records, in order, of all partitions or `only` one. A split key starts a partition.

    With `group_prefix`, a group is divided only if it is large and there is a `division`. The runs must be few enough
    for one merge: see `merging.narrow`.
    """
    cuts = chosen_cuts(runs, budget, group_prefix, pace, division)
    cut = next(cuts, None)
    bounds: list[Cut | None] = [Cut(b""), *map(Cut, split_keys), None]
    window = window_for(runs, budget)
    starts, searches = None, searches_of(runs)
    for partition, (low, high) in enumerate(pairwise(bounds)):
        if low is None or only not in (None, partition):
            continue
        starts, is_done, group = starts or low.positions(searches), False, None
        while cut and cut < low:
            cut = next(cuts, None)
        while not is_done:
            is_done = cut is None or (high is not None and cut >= high)
            end = high if is_done else cut
            stops = end.positions(searches) if end else [run.end for run in runs]
            if slices := between(runs, starts, stops):
                yield Range(partition, slices, window, group=group)
            starts = stops
            if cut and not is_done:
                if group is None or not cut.starts_piece:
                    group = cut.key if cut.starts_piece else None
                cut = next(cuts, None)


def chosen_cuts(
    runs: Sequence[Run], budget: Budget, group_prefix: GroupPrefix | None, pace: Pace | None, division: Division | None
) -> Iterator[Cut]:
    """Chooses cuts from the first keys of evenly spaced blocks.

    A range should repay the search for its ends in every run, yet fit a worker's backlog, so that no worker waits long
    for the one before it. A small input is cut finer still, into four ranges for each worker, so that all have work.
    """
    size, blocks = sum(run.size for run in runs), sum(run.blocks for run in runs)
    range_size = max(min(max(len(runs) * BYTES_PER_RUN, 2 * MIB), budget.backlog), len(runs) * 32 * KIB)
    range_size = min(range_size, max(size // (4 * budget.workers), 128 * KIB))
    if size <= range_size or budget.workers == 1:
        return
    count = min(size // range_size * SAMPLES_PER_RANGE, MOST_SAMPLES, blocks)
    limit = max(SAMPLE_MEMORY // count, 128)
    samples = sorted(samples_of(runs, blocks // count, limit))
    cuts = [Cut(group_prefix(sample.key)) for sample in samples] if group_prefix else samples
    every = max(len(cuts) * range_size // size, SAMPLES_PER_RANGE if count == MOST_SAMPLES else 1)
    # A group is large if it is much of the input, or if its output would keep the workers after it waiting.
    large = max(min(len(cuts) // (2 * budget.workers), len(cuts) * 4 * budget.backlog // size), FEWEST_PIECES * every)
    at = last = 0
    while True:
        at += min(max(int(pace.largest * len(cuts) / size), 1), every) if pace else every
        if at >= len(cuts):
            return
        start, stop = (bisect_left(cuts, cuts[at]), bisect_right(cuts, cuts[at])) if division else (at, at)
        if division and stop - start >= large and len(cuts[at].key) < limit:
            yield from cuts_within(cuts[at].key, samples[start + every : stop : every], division)
            at = last = stop - 1
        elif not last or cuts[at] != cuts[last]:
            last = at
            yield cuts[at]


def samples_of(runs: Sequence[Run], step: int, limit: int) -> Iterator[Cut]:
    """Yields a cut at every `step`-th block. One whose key is cut short at `limit` lies somewhere before its block."""
    for number, run in enumerate(runs):
        for block in range(number * step // len(runs), run.blocks, step):
            key = run.first_key(block, limit)
            yield Cut(key, number, block) if len(key) < limit else Cut(key)


def cuts_within(prefix: bytes, samples: Iterable[Cut], division: Division) -> Iterator[Cut]:
    """Yields the cuts at a group's start, at these samples of it, and at its end unless nothing can follow it."""
    inner = (Cut(sample.key) if division.keeps_ties else sample for sample in samples)
    for cut in dict.fromkeys([Cut(prefix), *inner]):
        yield cut._replace(starts_piece=True)
    if stem := prefix.rstrip(b"\xff"):
        yield Cut(stem[:-1] + bytes([stem[-1] + 1]))
