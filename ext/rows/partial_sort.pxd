# Sorting only as much of an array as decides some of its places. The array is borrowed, and nothing needs the GIL.

from libc.stdint cimport uint64_t

from mrcore._native.base.bits cimport mix


cdef inline void sort_places(double* values, size_t count, size_t start, size_t stop) noexcept nogil:
    """Gives the places from `start` to before `stop` the values that a sort would. No value may be NaN."""
    cdef size_t low = 0, high = count, less, not_greater
    cdef double pivot
    while high - low > 1 and start < high and low < stop:
        # The pivot's place is hashed, so no usual order of the values makes this slow.
        pivot = values[low + mix(<uint64_t>low << 32 ^ high) % (high - low)]
        less = not_greater = low + move_ahead(values + low, high - low, pivot, False)
        if less == low:
            not_greater += move_ahead(values + low, high - low, pivot, True)
        if less - low < high - not_greater:
            sort_part(values, low, less, start, stop)
            low = not_greater
        else:
            sort_part(values, not_greater, high, start, stop)
            high = less


cdef inline void sort_part(double* values, size_t low, size_t high, size_t start, size_t stop) noexcept nogil:
    if high - low > 1 and start < high and low < stop:
        sort_places(values + low, high - low, max(start, low) - low, stop - low)


cdef inline size_t move_ahead(double* values, size_t count, double pivot, bint with_equal) noexcept nogil:
    """Moves the values below the pivot to the start, with no branch, and counts them."""
    cdef size_t ahead = 0, i
    cdef double value
    for i in range(count):
        value = values[i]
        values[i] = values[ahead]
        values[ahead] = value
        ahead += value <= pivot if with_equal else value < pivot
    return ahead
