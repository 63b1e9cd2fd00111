# Time zones. A Zone owns its cache of offsets, and any number of threads may share it without holding the GIL.

cimport cython
from libc.stdint cimport int64_t, uint64_t

cdef enum:
    # The cache holds about 90 years of consecutive days without a collision, in 256 KiB.
    REMEMBERED_DAYS = 1 << 15


@cython.final
cdef class Zone:
    cdef object offset_of
    cdef uint64_t[REMEMBERED_DAYS] days  # Each entry is written whole, so readers need no lock.

    # Sets `offset` to the seconds ahead of UTC at a time in the years 1 to 9999. It takes the GIL only for a day that
    # is not cached.
    cdef int offset_at(self, int64_t seconds, int64_t* offset) except -1 nogil
    cdef uint64_t study(self, int64_t day) except 0 with gil
