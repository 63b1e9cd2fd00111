# The reduce side: one range of sorted records becomes chunks of output. A reducer serves one thread, and keeps its
# merge and its sink alive.

from libc.stdint cimport uint64_t

from mrcore._native.base.memory cimport Buffer
from mrcore._native.rows.row_layout cimport Layout, RowDecoder
from mrcore._native.rows.sinks cimport Sink
from mrcore._native.sort.grouping cimport Grouping
from mrcore._native.sort.merge cimport Merge


cdef class Reducer:
    cdef readonly Merge merge
    cdef Layout layout
    cdef RowDecoder decoder
    cdef readonly Grouping grouping
    cdef Sink sink
    cdef readonly uint64_t rows_out

    # Writes rows until `out` has `limit` bytes, and returns 0 if the records ran out first. It is called without the
    # GIL.
    cdef int reduce(self, Buffer out, size_t limit) except -1 nogil
