# A table that numbers the groups of a worker's rows, and gives each a state. A subclass says what a state is. A
# Combiner owns its memory and serves one thread. Only `set_up` needs the GIL.

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from mrcore._native.base.memory cimport Buffer
from mrcore._native.rows.batch cimport BATCH_ROWS, Batch
from mrcore._native.rows.key_cache cimport KeyCache
from mrcore._native.rows.mapper cimport Collector
from mrcore._native.rows.vectors cimport Columns
from mrcore._native.values.cells cimport Cell

cdef enum:
    CACHED_BYTES = 256 << 10  # A smaller table needs no prefetching.

cdef struct Entry:
    # In `entries`, this header is followed by the key, and then by a tail with some values of the group's first row.
    uint32_t key_size
    uint32_t natural_size
    uint32_t tail_size
    uint32_t group


cdef class Combiner(Collector):
    cdef size_t limit, fields, first_in_tail
    cdef const uint32_t* table_ends  # For each row, this says where in `keys` the fields that tell groups apart end.
    cdef Buffer slots, entries, no_vectors
    cdef KeyCache grid, short_keys
    # Each group's state starts with 32 bits that have its entry's offset, and is otherwise zeros at first.
    cdef Buffer states
    cdef size_t state_size, count
    cdef uint64_t rows_in, records_out  # Both count from when the table was last empty.
    cdef uint64_t rows_to_pass
    cdef bint takes_every_row  # A subclass sets this if no row may pass by, however seldom keys repeat.
    cdef uint32_t[BATCH_ROWS] groups  # These are the numbers of the groups of the batch's wanted rows.

    # Groups differ in their whole keys, or else in their natural keys. A tail has the values from `first_in_tail` on.
    cdef int set_up(self, size_t limit, size_t state_size, bint is_by_whole_key, size_t first_in_tail) except -1

    # A subclass overrides these four. The first merges each row into its group's state, and the second makes an entry's
    # records. The others are about the memory that its states refer to.
    cdef int absorb(self, Batch batch, Columns keys, Columns values) except -1 nogil
    cdef int emit(self, const Entry* entry) except -1 nogil
    cdef size_t own_size(self) noexcept nogil
    cdef int clear_own(self) except -1 nogil

    # Starts a record with the entry's key, and returns the entry's tail.
    cdef const uint8_t* begin_entry_record(self, const Entry* entry) except NULL nogil

    cdef bint find_cached(self, KeyCache cache, Batch batch, Columns keys, Columns values) except -1 nogil
    cdef int find(self, Batch batch, Columns keys, Columns values, uint32_t* groups) except -1 nogil
    cdef int add_entry(self, size_t i, Cell** values, size_t row) except -1 nogil
    cdef int resize_slots(self, size_t count) except -1 with gil
