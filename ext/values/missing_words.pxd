# The words that stand for no value in a column that is not text. Any number of threads may share an object.

cimport cython

from mrcore._native.values.cells cimport Cell


@cython.final
cdef class MissingWords:
    cdef bytes words  # each ended by NUL
    cdef const char* start
    cdef const char* end
    cdef bint may_be_values  # one of them could also be read as a number, a time or a truth value

    # Letter case does not matter. Needs no GIL.
    cdef bint has(self, const Cell* text) noexcept nogil
