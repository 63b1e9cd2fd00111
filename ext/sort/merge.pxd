# The k-way merge, and the one cursor that every consumer of sorted records reads. Needs no GIL.

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from mrcore._native.sort.records cimport Record

cdef struct SourceHead:
    Record record
    const uint8_t* next
    const uint8_t* end
    void* source  # a BlockSource, kept alive by Merge.sources


@cython.final
cdef class Merge:
    # Equal keys come in the order of their sources.
    cdef Record* record  # the current one, valid until the next `advance`; NULL before the first and after the last
    cdef uint32_t novelty  # of the current key, relative to the one before it
    cdef readonly uint64_t records  # read so far

    cdef list sources
    cdef SourceHead* heads
    cdef uint64_t* losers
    cdef size_t width
    cdef size_t winner
    cdef bint started

    cdef int advance(self) except -1 nogil  # 0 at the end, and from then on
    cdef int start(self) except -1 nogil
