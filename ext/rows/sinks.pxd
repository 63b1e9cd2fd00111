# Where a job's output rows go: each is appended to a chunk in some format. A sink serves one thread. The caller owns
# the chunk.

from libc.stdint cimport uint16_t, uint32_t, uint64_t

from mrcore._native.base.memory cimport Buffer
from mrcore._native.values.cells cimport Cell


cdef class Sink:
    cdef readonly uint64_t defused  # This counts the values that were marked so that no spreadsheet runs them.

    # It needs no GIL, and keeps nothing that it borrows.
    cdef int write(self, Buffer out, const Cell* row, size_t width) except -1 nogil
    # Does the same for a row whose cells are None, apart from those at so many ascending `places`.
    cdef int write_sparse(
        self, Buffer out, const Cell* row, size_t width, const uint32_t* places, size_t count
    ) except -1 nogil
    # Writes these rows of some columns, if it is a sink that refuses none. Otherwise it returns False.
    cdef bint write_all(
        self, Buffer out, Cell** columns, size_t width, const uint16_t* rows, size_t count
    ) except -1 nogil
