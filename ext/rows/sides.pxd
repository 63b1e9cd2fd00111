# Walking the sorted records of several inputs in step, one natural key at a time. Each side has its own cursor, so its
# group may be read at any pace. An object serves one thread, and no cdef method needs the GIL.

cimport cython
from libc.stdint cimport uint64_t

from mrcore._native.base.memory cimport Buffer
from mrcore._native.rows.row_layout cimport RowDecoder
from mrcore._native.sort.grouping cimport Grouping


@cython.final
cdef class Side:
    cdef Grouping grouping
    cdef RowDecoder decoder  # The layout's last values are the natural key's.
    cdef size_t width  # This many come before those.
    cdef bint has_ended
    cdef bint is_present  # It has the current key.
    cdef readonly uint64_t unmatched  # This counts the rows whose key was not matched.


@cython.final
cdef class Sides:
    cdef readonly list sides
    cdef Buffer pointers
    cdef size_t count
    cdef bint is_matched  # At first this says whether several sides have the key. The caller may change it.

    # Passes over what is left of this key. Each side that has the next then stands at its first record of it. Returns 0
    # when there are no more.
    cdef int next_key(self) except -1 nogil
