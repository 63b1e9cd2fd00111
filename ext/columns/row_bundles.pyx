"""The combiner that bundles the pass-through rows of equal keys, so that the sort handles each key but seldom.

A bundle is a count of 32 bits, and then that many rows as PassThroughRows gives them.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t

from mrcore._native.base.bits cimport copy, store32
from mrcore._native.base.memory cimport Buffer, append, room
from mrcore._native.rows.batch cimport Batch
from mrcore._native.rows.combiner cimport Combiner, Entry
from mrcore._native.rows.vectors cimport Columns
from mrcore._native.sort.records cimport MAX_HEADER, SAME_KEY, put_header
from mrcore._native.sort.sort_buffer cimport end_record
from mrcore._native.values.cells cimport BYTES, Cell, set_bytes

cdef enum:
    LARGEST_BUNDLE = 16 << 10
    # The rows are bundled while they are still in the cache, once there are enough for each key.
    CACHED_ROWS = 512 << 10
    BYTES_PER_KEY = 4 << 10

cdef struct State:
    uint32_t entry
    uint32_t first, last  # These are offsets in `rows`, where no row starts at 0.

cdef struct Link:
    # In `rows`, this header is followed by the row.
    uint32_t next
    uint32_t size


@cython.final
cdef class BundleCombiner(Combiner):
    """Its one value is a packed row, for which `null_row` stands in if it is None."""

    cdef Buffer rows, null_row

    def __init__(self, size_t limit, null_row, *collector):
        super().__init__(*collector)
        self.rows, self.null_row, self.takes_every_row = Buffer(), Buffer(), True
        self.null_row.extend(null_row)
        self.set_up(limit, sizeof(State), True, self.layout.values)
        self.clear_own()

    cdef size_t own_size(self) noexcept nogil:
        return self.rows.size

    cdef int clear_own(self) except -1 nogil:
        self.rows.size = sizeof(Link)
        return 0

    cdef int absorb(self, Batch batch, Columns keys, Columns values) except -1 nogil:
        cdef State* states = <State*>self.states.data
        cdef State* state
        cdef const Cell* row
        cdef Cell null_row
        cdef uint8_t* start
        cdef uint8_t* p
        cdef size_t i, at
        set_bytes(&null_row, BYTES, self.null_row.data, self.null_row.size)
        for i in range(batch.count):
            row, state, at = values.cells[0] + batch.rows[i], states + self.groups[i], self.rows.size
            row = row if row.kind == BYTES else &null_row
            start = room(self.rows, 2 * sizeof(Link) + MAX_HEADER + row.size) + sizeof(Link)
            p = put_header(start, SAME_KEY, 0, row.size)
            copy(p, row.data, row.size)
            (<Link*>start - 1)[0] = Link(0, p + row.size - start)
            (<Link*>(self.rows.data + state.last)).next = at
            state.first, state.last = state.first or at, at
            self.rows.size = (p + row.size - self.rows.data + 3) & ~3
        return self.flush() if self.rows.size >= CACHED_ROWS + self.count * BYTES_PER_KEY else 0

    cdef int emit(self, const Entry* entry) except -1 nogil:
        cdef size_t at = (<State*>self.states.data)[entry.group].first, start, count
        cdef const Link* link
        while at:
            self.begin_entry_record(entry)
            self.finish_key(entry.natural_size, 0)
            room(self.sorter.records, 4)
            start, count = self.sorter.records.size, 0
            self.sorter.records.size += 4
            while at and self.sorter.records.size - start < LARGEST_BUNDLE:
                link = <Link*>(self.rows.data + at)
                append(self.sorter.records, <uint8_t*>(link + 1), link.size)
                at, count = link.next, count + 1
            store32(self.sorter.records.data + start, count)
            end_record(self.sorter)
        return 0
