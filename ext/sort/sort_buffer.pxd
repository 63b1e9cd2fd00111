# A Sorter collects records in a buffer that it owns, and turns each full buffer into a sorted run. It serves one thread
# at a time. It needs no GIL, but takes it to call `on_full`.
#
# A record is built in place: begin_record, append its key to `records`, end_key, append its value, end_record. If its
# size is known, reserve_record and add_record are quicker.

cimport cython
from libc.stdint cimport uint8_t

from mrcore._native.base.bits cimport common_prefix, load32, store32, store64, unlikely
from mrcore._native.base.memory cimport Buffer, room
from mrcore._native.sort.records cimport MAX_RECORD
from mrcore._native.sort.runs cimport RunWriter

cdef enum:
    SIZES = 8  # Each record is preceded by the sizes of its key and its value, 32 bits each.
    SORT_SPACE = 32  # Sorting needs this much for each record: a SortEntry and its scratch copy.


@cython.final
cdef class Sorter:
    cdef Buffer records  # Sorting uses the space after the records, so this is all the memory there is.
    cdef readonly size_t count
    cdef readonly size_t limit
    cdef readonly size_t largest  # This is the size of the largest record so far.
    cdef size_t finished  # The last whole record ends here.
    cdef size_t shared  # All the keys share this many leading bytes.
    cdef object on_full

    cdef int full(self) except -1 with gil
    cdef int refuse_record(self) except -1 with gil
    cdef int write_sorted(self, RunWriter writer, Buffer pending) except -1 nogil


cdef inline int begin_record(Sorter sorter) except -1 nogil:
    """Starts a record, and drops any that an error left half built."""
    sorter.records.size = sorter.finished
    room(sorter.records, SIZES)
    sorter.records.size += SIZES
    return 0


cdef inline uint8_t* open_key(Sorter sorter) noexcept nogil:
    """Returns the start of the record being built. The pointer is valid until more is appended."""
    return sorter.records.data + sorter.finished + SIZES


cdef inline size_t open_size(Sorter sorter) noexcept nogil:
    return sorter.records.size - sorter.finished - SIZES


cdef inline void end_key(Sorter sorter) noexcept nogil:
    store32(open_key(sorter) - SIZES, open_size(sorter))


cdef inline int end_record(Sorter sorter) except -1 nogil:
    return add_record(sorter, open_key(sorter), load32(open_key(sorter) - SIZES), open_size(sorter))


cdef inline uint8_t* reserve_record(Sorter sorter, size_t bound) except NULL nogil:
    """Returns the place for the key and value of a record of at most `bound` bytes."""
    sorter.records.size = sorter.finished
    return room(sorter.records, SIZES + bound) + SIZES


cdef inline int add_record(Sorter sorter, uint8_t* key, size_t key_size, size_t size) except -1 nogil:
    sorter.records.size = sorter.finished + SIZES + size
    if unlikely(size > sorter.largest):
        if size > MAX_RECORD:
            return sorter.refuse_record()
        sorter.largest = size
    if sorter.shared:
        sorter.shared = common_prefix(sorter.records.data + SIZES, key, min(sorter.shared, key_size))
    sorter.finished = sorter.records.size
    sorter.count += 1
    store64(key - SIZES, key_size | (size - key_size) << 32)
    if unlikely(sorter.finished + sorter.count * SORT_SPACE >= sorter.limit):
        sorter.full()
    return 0
