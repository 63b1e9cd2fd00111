# The words that stand for a missing value in a column that is not text. An object owns its words and never changes, so
# any number of threads may share it.

cimport cython

from mrcore._native.values.cells cimport Cell


@cython.final
cdef class MissingWords:
    cdef bytes words  # Each word ends with a NUL.
    cdef const char* start
    cdef const char* end
    cdef bint may_be_values  # This is true if a word could also be read as a number, a time or a truth value.

    # Returns True if the text is one of the words, in any letter case. It needs no GIL.
    cdef bint has(self, const Cell* text) noexcept nogil
