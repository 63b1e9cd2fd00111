# Reading times in a format that the user has given. An object serves one thread and keeps no cell that it is given. It
# needs no GIL, but takes it for unusual text.

cimport cython

from mrcore._native.values.cells cimport Cell
from mrcore._native.values.number_parsing cimport Problem


@cython.final
cdef class DateFormat:
    cdef readonly str text
    cdef bytes pattern
    cdef const char* directives  # This points into `pattern`.
    # A count since 1970 has this many digits for parts of a second. It is -1 if the format is not such a count.
    cdef int epoch_places

    # Sets a TIMESTAMP or a ZONED from a TEXT. A count since 1970 may also be any number.
    cdef int read(self, const Cell* value, Cell* cell) except -1 nogil
    cdef int ask_strptime(self, const Cell* value, Cell* cell) except -1 with gil
    cdef Problem read_count(self, const Cell* value, Cell* cell) noexcept nogil
