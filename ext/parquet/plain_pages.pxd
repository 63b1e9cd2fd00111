# A flat column, cut into pages of PLAIN values. As such a number is 4 or 8 little-endian bytes, a string is its size in
# 4 bytes and then itself, and a null takes no room. Where pages end depends only on the values.
#
# A PlainPages owns its page, which is valid until the next `advance`, and borrows the arrays that it takes until
# `advance` returns False. It serves one thread at a time. Only `take` needs the GIL.

cimport cython
from libc.stdint cimport uint8_t

from mrcore._native.base.memory cimport Buffer
from mrcore._native.columns.column_storage cimport Encoding

cdef enum:
    PAGE_ROWS = 20_000  # A page index lets readers skip whole pages. This is what Spark and pyarrow allow too.
    PAGE_BYTES = 1 << 20  # A page ends with the value that takes it to this size.

cdef struct Part:
    # One of the column's arrays, which must obey the padding rule (bits.pxd).
    const uint8_t* validity
    const uint8_t* data
    const uint8_t* heap
    size_t length


@cython.final
cdef class PlainPages:
    cdef Buffer values
    cdef Buffer levels  # Each row has 16 bits, which are 0 for a null and otherwise 1. It is empty if none is null.
    cdef size_t rows, count  # The page has `count` values that are not null.
    cdef size_t longest  # Its longest string has this many bytes.
    cdef Encoding encoding
    cdef size_t width  # Each value is stored in this many bytes. For strings it is 0.

    cdef Buffer parts
    cdef size_t given_width  # An array has this many bytes for each number or offset.
    cdef size_t part, at  # The next value is at this row of this part.
    cdef bint has_last_part, is_whole  # The page is filled further unless it is whole.

    cdef void begin(self, Encoding encoding, size_t given_width, size_t width) noexcept nogil
    cdef int take(self, arrays, bint are_last) except -1
    cdef bint advance(self) except -1 nogil  # Returns False if the arrays complete no more pages.
