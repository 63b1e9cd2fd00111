# NumPy's days become dates and its finer units datetimes, which keys keep apart. Everything here needs the GIL.

cimport cython


@cython.final
cdef class TimeUnits:
    cdef dict firsts  # the first datetime64 at each place in a key

    # Raises InputError if the value, or a part of it, is a datetime64 that would not sort by time with an earlier one.
    cdef int check(self, object value, size_t place) except -1
