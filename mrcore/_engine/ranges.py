"""Cutting sorted runs into key ranges, so that every core can merge even for one output part."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from mrcore._engine.budget import KIB, MIB, Budget
from mrcore._native.sort.merge import Merge
from mrcore._native.sort.runs import START, Run, RunReader, RunSearch
from mrcore._workers.crew import backlog_of

Position = tuple[int, int]
GroupPrefix = Callable[[bytes], bytes]  # of a key, or of its start: as much as its whole group shares

SMALLEST_WINDOW, LARGEST_WINDOW = 64 * KIB, MIB
BYTES_PER_RUN = 256 * KIB  # in a range, to repay the search for its ends
FEW_SLICES, SHORT_SLICE = 48, 512 * KIB
SAMPLES_PER_RANGE = 16
MOST_SAMPLES = 1 << 15
SAMPLE_MEMORY = 4 * MIB


class Slice(NamedTuple):
    run: Run
    start: Position
    stop: Position


class Range(NamedTuple):
    """Picklable if its runs are spilled."""

    partition: int
    slices: list[Slice]
    window: int

    @property
    def size(self) -> int:
        return sum(stop[1] - start[1] for _, start, stop in self.slices)

    def open(self) -> Merge:
        """Many short slices are read without maps, which would cost more to make and release than to read."""
        is_scattered = len(self.slices) > FEW_SLICES and self.size < len(self.slices) * SHORT_SLICE
        return Merge([RunReader(*part, 0 if is_scattered else self.window) for part in self.slices])


class Cut(NamedTuple):
    """Before the first record with `key`; or, among equal keys, before a given block of a given run."""

    key: bytes
    run: int = -1
    block: int = 0

    def positions(self, runs: Sequence[Run], searches: Sequence[RunSearch] = ()) -> list[Position]:
        """`searches`, one for each run, make a series of ascending cuts cheaper."""
        return [
            search.block_start(self.block) if number == self.run else search.find(self.key, number < self.run)
            for number, search in enumerate(searches or map(RunSearch, runs))
        ]


def reading_memory(budget: Budget) -> int:
    """What one worker's merge may use."""
    return max(budget.share // 2, MIB)


def whole(runs: Sequence[Run], budget: Budget) -> Range:
    return Range(0, [Slice(run, START, run.end) for run in runs], window_for(runs, budget))


def window_for(runs: Sequence[Run], budget: Budget) -> int:
    spilled = [run for run in runs if run.file]
    spare = reading_memory(budget) - sum(run.largest_block for run in spilled)
    return min(max(spare // max(len(spilled), 1), SMALLEST_WINDOW), LARGEST_WINDOW)


def cut_ranges(
    runs: Sequence[Run],
    budget: Budget,
    split_keys: Sequence[bytes] = (),
    group_prefix: GroupPrefix | None = None,
    only: int | None = None,
) -> Iterator[Range]:
    """The ranges that hold records, in order, of all partitions or `only` one. Each split key starts a partition.

    With `group_prefix`, no group is divided. The runs must be few enough for one merge: see `merging.narrow`.
    """
    cuts = sample_cuts(runs, budget, group_prefix)
    bounds: list[Cut | None] = [Cut(b""), *map(Cut, split_keys), None]
    window = window_for(runs, budget)
    cuts.reverse()
    starts, searches = None, [RunSearch(run) for run in runs]
    for partition, (low, high) in enumerate(pairwise(bounds)):
        inner = []
        while cuts and (high is None or cuts[-1] < high):
            inner.append(cuts.pop())
        if low is None or only not in (None, partition):
            continue
        starts = starts or low.positions(runs, searches)
        for cut in [*inner, high]:
            stops = cut.positions(runs, searches) if cut else [run.end for run in runs]
            slices = [part for part in map(Slice, runs, starts, stops) if part.start[1] < part.stop[1]]
            if slices:
                yield Range(partition, slices, window)
            starts = stops


def sample_cuts(runs: Sequence[Run], budget: Budget, group_prefix: GroupPrefix | None) -> list[Cut]:
    """Cuts between ranges whose output about fits a worker's backlog, so that none waits long for the one before."""
    size, blocks = sum(run.size for run in runs), sum(run.blocks for run in runs)
    range_size = max(min(max(len(runs) * BYTES_PER_RUN, 2 * MIB), backlog_of(budget)), len(runs) * 32 * KIB)
    range_size = min(range_size, max(size // (4 * budget.workers), 128 * KIB))
    if size <= range_size or budget.workers == 1:
        return []
    samples = min(size // range_size * SAMPLES_PER_RANGE, MOST_SAMPLES, blocks)
    step, limit = blocks // samples, max(SAMPLE_MEMORY // samples, 128)
    cuts = []
    for number, run in enumerate(runs):
        for block in range(number * step // len(runs), run.blocks, step):
            key = run.first_key(block, limit)
            if group_prefix:
                cuts.append(Cut(group_prefix(key)))
            else:
                cuts.append(Cut(key, number, block) if len(key) < limit else Cut(key))
    cuts.sort()
    every = max(len(cuts) * range_size // size, SAMPLES_PER_RANGE if samples == MOST_SAMPLES else 1)
    return list(dict.fromkeys(cuts[every::every]))
