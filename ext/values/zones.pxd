# Time zones. Any number of threads may share one.

cimport cython
from libc.stdint cimport int64_t, uint64_t

cdef enum:
    REMEMBERED_DAYS = 1 << 15


@cython.final
cdef class Zone:
    cdef object offset_of
    cdef uint64_t[REMEMBERED_DAYS] days  # each is written whole, so readers need no lock

    # Seconds ahead of UTC at a time in the years 1 to 9999. Takes the GIL only for a day it has not met.
    cdef int offset_at(self, int64_t seconds, int64_t* offset) except -1 nogil
    cdef uint64_t study(self, int64_t day) except 0 with gil
