"""The memory budget. Every share of it is worked out here, so that the promise can be checked in one place.

Half of it keeps finished runs in memory. The other half is working space: sort buffers and combiner tables while
records come in, then read windows and output chunks while they are merged. The lower bounds below may pass a tiny
budget, and come out of the 64 MiB that is allowed on top of it.
"""

import re

from mrcore._engine.machine import descriptor_bound, machine_memory, usable_cores
from mrcore._tuples import NamedTuple
from mrcore.errors import JobError

KIB, MIB = 1 << 10, 1 << 20
SIZE_UNITS = {"k": KIB, "m": MIB, "g": 1 << 30, "t": 1 << 40}
SMALLEST_BUDGET = 64 * KIB
UNBUDGETED_WORKERS = 8  # This many workers' fixed buffers fit in what is allowed on top of the budget.
FIXED_BUFFERS = 1280 * KIB  # Each worker has this much for reading its input and writing its runs.
HUGE_PAGE, HEADROOM = 2 * MIB, 64 * KIB  # A sort buffer is a little larger than its limit.
BUDGET_PER_WORKER = 8 * MIB  # Each further worker needs this much.
RECORD_COPIES = 6  # A worker holds two records that are being merged, with room to grow, one decoded and one written.
PARQUET_WORKER = 64 * MIB  # pyarrow's allocator keeps about twice what a thread has in use.
COLUMN_COST = 4 * KIB  # A worker has this much for each column, whatever the number of rows.
SMALLEST_TABLE = 128 * KIB
UNBUDGETED_TABLE, LARGEST_LOOKUP = MIB, 2048 * MIB  # A lookup table has 32-bit offsets.
WORKERS_PER_ROW_GROUP = 4  # The columns of one usually keep this many busy. More row groups only take fresh memory.
SMALLEST_ROW_GROUP, LARGEST_ROW_GROUP = 8 * MIB, 128 * MIB


class Room(NamedTuple):
    """A merge of presorted inputs has these shares of the working space, in which a sort would read its runs."""

    run: int
    range: int
    held: int  # Records that wait for the end of their group are spilled beyond this.
    backlog: int  # Each thread of a feed may be this far ahead.
    readers: int  # All the inputs' readers have this much, which includes what is set aside for libraries.


class Budget:
    """The memory that one sort or job may use, the number of its workers, and the size of each share in bytes."""

    def __init__(self, memory: int | str | None = None, threads: int | None = None) -> None:
        asked = machine_memory() // 4 if memory is None else parse_size(memory)
        if not asked:
            raise JobError(f"a memory budget must be more than nothing, not {memory!r}")
        if threads is not None and threads < 1:
            raise JobError(f"the number of threads must be at least 1, not {threads}")
        self.total = total = max(asked, SMALLEST_BUDGET)
        self.resident = self.working = total // 2
        self.library = 0
        fed = max(UNBUDGETED_WORKERS, total // BUDGET_PER_WORKER)
        self._share_among(min(threads or usable_cores(), fed, descriptor_bound()))

    def _share_among(self, workers: int) -> None:
        self.workers = workers
        self.share = share = self.working // self.workers  # This is one worker's working space.

        # While records come in, a worker holds a few chunks of input, perhaps a combiner's table, and a sort buffer.
        self.input_chunk = min(max(share // 16, 128 * KIB), 8 * MIB)
        self.batch_slice = min(share // 16, 32 * MIB)  # Its run is then large enough to get huge pages.
        self.short_run = max(share // 2, self.input_chunk)  # Many shorter runs would cost further merge passes.
        self.combiner_table = min(share // 2, 128 * MIB)

        # While runs are merged, half of a worker's share is for reading them, and half for output that waits its turn.
        self.reading = max(share // 2, MIB)
        self.pass_reading = max(share, MIB)  # A merge into a new run has no such output.
        self.backlog = min(max(share // 2, 256 * KIB), 32 * MIB)
        self.output_batch = min(max(self.total // 16, 256 * KIB), 24 * MIB)  # A batch may become a row group.

    def fit_columns(self, count: int) -> None:
        """Lowers the number of workers if rows of `count` columns need that. No worker may have begun."""
        self._share_among(max(1, min(self.workers, (16 * MIB + self.total // 16) // (count * COLUMN_COST + 1))))

    def set_aside_for_columns(self, has_parquet: bool) -> None:
        """Takes room from finished runs, for batches that are being built and for pyarrow's buffers."""
        for_parquet = self.workers * PARQUET_WORKER if has_parquet else 0
        self.library = max(self.total // 4, min(for_parquet, self.resident))
        self.resident -= self.library
        self.output_batch = min(max(self.library // (3 * self.workers + 1), 256 * KIB), self.output_batch)

    def library_workers(self, bytes_for_each: int) -> int:
        """Returns the number of workers that may read or write Parquet at once."""
        return max(1, min(self.workers, (self.library + 16 * MIB) // (bytes_for_each + 1)))

    @property
    def row_group(self) -> int:
        """The size of a Parquet row group's columns, before they are encoded. It is the same on any number of threads.

        The columns and their encoded form must fit in the quarter that is set aside. Only a few sizes are used, so
        that most budgets give the same file.
        """
        return min(max(1 << (self.total // 8).bit_length() - 1, SMALLEST_ROW_GROUP), LARGEST_ROW_GROUP)

    @property
    def row_groups_behind(self) -> int:
        """The number of row groups that may be encoded while the next is gathered."""
        fitting = max(0, (self.library - self.row_group) // (2 * self.row_group))
        return min(fitting, 1 + self.workers // WORKERS_PER_ROW_GROUP)

    def largest_frame(self, sides: int) -> int:
        """Returns the largest size of a frame for a user's function.

        A frame is copied once or twice on its way to the function. It can take so much because all runs are then
        spilled.
        """
        return min(max(self.total // (2 * self.workers * sides), 8 * MIB), 1536 * MIB)  # Text has 31-bit offsets.

    def sort_buffer(self, *, has_table: bool = False, is_fed_by_merge: bool = False) -> int:
        """Returns what is left of a worker's share for sorting, beside a combiner's table or a merge that feeds it."""
        size = self.share
        if has_table:
            size -= self.combiner_table
        elif is_fed_by_merge:
            size -= self.share // 2
        if self.workers > UNBUDGETED_WORKERS:
            size -= FIXED_BUFFERS
            if size > 2 * HUGE_PAGE - HEADROOM:  # So large a buffer takes whole huge pages.
                size = (size + HEADROOM) // HUGE_PAGE * HUGE_PAGE - HEADROOM
        return size

    def reading_for(self, sides: int) -> int:
        """Returns the room for reading one of several inputs that are merged side by side."""
        return max(self.reading // sides, MIB // 2)

    @property
    def held_matches(self) -> int:
        """A join holds one key's right rows up to this size, and reads a larger group again for each left row."""
        return min(max(self.share // 8, 64 * KIB), 8 * MIB)

    @property
    def bagged_values(self) -> int:
        """Each worker may bag this many of one group's floats, since one task then holds those of all workers."""
        return min(self.share // 8, 64 * MIB) // 8 // self.workers

    def lookup_table(self, free: int) -> int:
        """Returns the largest table for a join. It is built in working space, and then kept in room `free` of runs."""
        return min(self.working // 2, max(free, UNBUDGETED_TABLE), LARGEST_LOOKUP)

    @property
    def held_rows(self) -> int:
        """A window holds the rows that `lag` and `lead` reach up to this size, and spills the rest."""
        return max(self.share // 8, MIB)

    @property
    def window_summaries(self) -> int:
        """A window's large group is divided among the workers only if what they must know of each other fits here."""
        return max(self.working // 8, MIB)

    @property
    def held_ties(self) -> int:
        """Records whose keys do not settle their order are sorted in parts of this size, and merged in as much room."""
        return min(max(self.share // 16, 256 * KIB), 8 * MIB)

    def record_copies(self, largest_record: int) -> int:
        """Returns the memory that all workers' copies of a record take, which their shares do not count."""
        return self.workers * RECORD_COPIES * largest_record

    def merge_workers(self, largest_block: int) -> int:
        """Returns the number of workers that may merge, which is lower if their copies of large records add up."""
        return max(1, min(self.workers, (self.working + 16 * MIB) // (RECORD_COPIES * largest_block + 1)))

    def room_for_feeds(self, feeds: int) -> Room:
        range = min(max(self.working // (8 * (2 * self.workers + 1)), 128 * KIB), 4 * MIB)
        run = min(max(self.working // (32 * feeds), 32 * KIB), range, MIB)
        backlog = min(max(self.working // (8 * (feeds + self.workers)), 2 * run), self.backlog)
        held = max(self.working // 8, range + 3 * feeds * run)
        return Room(run, range, held, backlog, self.library + self.working // 4 + 16 * MIB)

    def kept_run(self, number: int) -> int:
        """Returns the size of the run with this number, among those that hold rows for a later job.

        The runs start small, so that even a few rows are shared out among the workers.
        """
        return min(256 * KIB << min(number // self.workers, 6), self.total // 8)

    def open_inputs(self, bytes_for_each: int) -> int:
        """Returns the number of files that one merge may read at once."""
        return max(2, min(4 * descriptor_bound(), (self.working + 8 * MIB) // bytes_for_each))

    def foreign_sorter(self) -> float:
        """Returns the limit for PySpark's own sorter in MiB, with a margin since it only estimates its size."""
        return 0.9 * self.total / MIB


def parse_size(size: int | str) -> int:
    """Reads a number of bytes, or text such as 256M, 1.5G or 64 KiB."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([kmgt])i?)?b?", str(size).strip().lower())
    if not match:
        raise JobError(f"{size!r} is not a size; write it as 256M, 2G or a number of bytes")
    return int(float(match[1]) * SIZE_UNITS.get(match[2], 1))
