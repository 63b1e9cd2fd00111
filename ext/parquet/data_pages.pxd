# The data pages of a flat column, in version 1 of their format, before they are compressed:
#
#     the levels' size in 4 bytes | the levels (hybrid.pxd)                 only if the column may have nulls
#     the PLAIN values, or else a byte for the indices' width | the indices (hybrid.pxd)
#
# A DataPages owns a column's dictionary. It serves one thread at a time, for one column after another.
# Only `bounds` needs the GIL.

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t

from mrcore._native.base.memory cimport Buffer
from mrcore._native.parquet.page_dictionary cimport PageDictionary
from mrcore._native.parquet.plain_pages cimport PlainPages

cdef struct Bound:
    const uint8_t* string  # It is PLAIN.
    uint64_t prefix  # Its first bytes are here as a number, which settles most comparisons.


@cython.final
cdef class DataPages:
    cdef PlainPages plain
    cdef PageDictionary dictionary
    cdef bint is_indexed  # Once the dictionary is full, the column's other pages are not.

    cdef Buffer indices, seen
    cdef bint is_nullable, has_nan
    cdef int64_t least, greatest
    cdef double least_real, greatest_real
    cdef Bound least_string, greatest_string

    # Starts on the column that `plain` has begun. It has a dictionary if it is told how many values it may have.
    cdef int begin(self, bint is_nullable, size_t indexed_values) except -1 nogil
    cdef bint advance(self, Buffer out) except -1 nogil  # Appends the next page, or returns False if `plain` has none.
    # Gives the least and the greatest of the page's values, of which it must have some. Both are None if it cannot.
    cdef tuple bounds(self)
