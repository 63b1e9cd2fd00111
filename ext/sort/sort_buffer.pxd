# Collects records and turns each full buffer into a sorted run. Serves one thread at a time and needs no GIL.
#
# A record is built in place: begin_record, append its key to `records`, end_key, append its value, end_record.

cimport cython
from libc.stdint cimport uint8_t

from mrcore._native.base.bits cimport common_prefix, load32, store32, unlikely
from mrcore._native.base.memory cimport Buffer, room
from mrcore._native.sort.records cimport MAX_RECORD
from mrcore._native.sort.runs cimport RunWriter

cdef enum:
    SIZES = 8  # before each record: its key's size and its value's, 32 bits each
    SORT_SPACE = 32  # for each record: an Entry and its scratch


@cython.final
cdef class Sorter:
    cdef Buffer records  # sorting uses the space after them, so this is all the memory there is
    cdef readonly size_t count
    cdef readonly size_t limit
    cdef readonly size_t largest  # record so far
    cdef size_t finished  # where the last whole record ends
    cdef size_t shared  # how many bytes all the keys start with
    cdef object on_full

    cdef int full(self) except -1 with gil
    cdef int refuse_record(self) except -1 with gil
    cdef int write_sorted(self, RunWriter writer, Buffer pending) except -1 nogil


cdef inline int begin_record(Sorter sorter) except -1 nogil:
    """Also drops a record that an error left half built."""
    sorter.records.size = sorter.finished
    room(sorter.records, SIZES)
    sorter.records.size += SIZES
    return 0


cdef inline uint8_t* open_key(Sorter sorter) noexcept nogil:
    """The start of the record being built, valid until more is appended."""
    return sorter.records.data + sorter.finished + SIZES


cdef inline size_t open_size(Sorter sorter) noexcept nogil:
    return sorter.records.size - sorter.finished - SIZES


cdef inline void end_key(Sorter sorter) noexcept nogil:
    store32(open_key(sorter) - SIZES, open_size(sorter))


cdef inline int end_record(Sorter sorter) except -1 nogil:
    cdef uint8_t* key = open_key(sorter)
    cdef size_t key_size = load32(key - SIZES), size = open_size(sorter)
    if unlikely(size > sorter.largest):
        if size > MAX_RECORD:
            return sorter.refuse_record()
        sorter.largest = size
    store32(key - 4, size - key_size)
    if sorter.shared:
        sorter.shared = common_prefix(sorter.records.data + SIZES, key, min(sorter.shared, key_size))
    sorter.finished = sorter.records.size
    sorter.count += 1
    if unlikely(sorter.finished + sorter.count * SORT_SPACE >= sorter.limit):
        sorter.full()
    return 0
