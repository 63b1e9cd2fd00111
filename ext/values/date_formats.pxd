# Times that are written as the user has said. An object serves one thread, and takes the GIL for unusual text.

cimport cython

from mrcore._native.values.cells cimport Cell
from mrcore._native.values.number_parsing cimport Problem


@cython.final
cdef class DateFormat:
    cdef readonly str text
    cdef bytes pattern
    cdef const char* directives  # those of `pattern`
    cdef int epoch_places  # how many digits of a count since 1970 are parts of a second; -1 if it is no count

    # Sets a TIMESTAMP or a ZONED from a TEXT. A count since 1970 may also be any number.
    cdef int read(self, const Cell* value, Cell* cell) except -1 nogil
    cdef int ask_strptime(self, const Cell* value, Cell* cell) except -1 with gil
    cdef Problem read_count(self, const Cell* value, Cell* cell) noexcept nogil
