"""Time zones, whose rules Python knows and whose offsets are needed without the GIL."""

cimport cython

from mrcore._native.values.cells cimport DAY, FIRST_DAY, day_of

cdef enum:
    # A remembered day is: its era | the second at which its offset changes | the offset after | the offset before.
    PART_BITS = 18
    PART = (1 << PART_BITS) - 1


cdef inline uint64_t era_of(int64_t day) noexcept nogil:
    return <uint64_t>(day - FIRST_DAY) // REMEMBERED_DAYS + 1


@cython.final
cdef class Zone:
    """Caches the results of `offset_of(seconds since 1970)`. It assumes that no offset changes twice in a day."""

    def __init__(self, offset_of):
        self.offset_of = offset_of

    cdef int offset_at(self, int64_t seconds, int64_t* offset) except -1 nogil:
        cdef int64_t day = day_of(seconds)
        cdef size_t place = <uint64_t>(day - FIRST_DAY) % REMEMBERED_DAYS
        cdef uint64_t known = self.days[place]
        if known >> 3 * PART_BITS != era_of(day):
            known = self.study(day)
            self.days[place] = known
        if <uint64_t>(seconds - day * DAY) >= known >> 2 * PART_BITS & PART:
            known >>= PART_BITS
        offset[0] = <int64_t>(known & PART) - DAY
        return 0

    cdef uint64_t study(self, int64_t day) except 0 with gil:
        cdef int64_t start = day * DAY, low = 0, high = DAY - 1, middle
        cdef int64_t before = self.offset_of(start), after = self.offset_of(start + high)
        while before != after and high - low > 1:
            middle = (low + high) // 2
            if self.offset_of(start + middle) == before:
                low = middle
            else:
                high = middle
        return era_of(day) << 3 * PART_BITS | high << 2 * PART_BITS | (after + DAY) << PART_BITS | before + DAY
