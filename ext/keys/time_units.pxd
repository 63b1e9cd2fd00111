# A check on NumPy's time units. Its days become dates and its finer units become datetimes, which keys keep apart.
# Everything here needs the GIL. An object holds references to the values that it remembers.

cimport cython


@cython.final
cdef class TimeUnits:
    cdef dict firsts  # This maps each place in a key to the first datetime64 seen there.

    # Raises InputError if the value, or a part of it, is a datetime64 that would not sort by time with an earlier one.
    cdef int check(self, object value, size_t place) except -1
