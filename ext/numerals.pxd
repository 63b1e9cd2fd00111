# Text to numbers and truth values, as people write them. Nothing here needs the GIL.
# The text obeys the slack rule (bits.pxd). The cell is set only where the answer is FINE.

from libc.stdint cimport int64_t, uint8_t

from mrcore._native.bits cimport eight_digits
from mrcore._native.cells cimport Cell, Kind

cdef enum Problem:
    FINE
    MALFORMED
    AMBIGUOUS  # has two readings, and the Conventions do not choose
    TOO_LARGE

cdef enum DateOrder:
    UNKNOWN_ORDER
    DAY_FIRST
    MONTH_FIRST

cdef struct Conventions:
    uint8_t decimal_mark  # '.', ',' or 0 if nobody has said
    uint8_t delimiter  # of the file, which hints at the mark; 0 if there is none
    DateOrder date_order

# `kind` is DECIMAL or FLOAT.
cdef Problem parse_number(const uint8_t* p, size_t size, Kind kind, Conventions rules, Cell* cell) noexcept nogil
cdef Problem parse_bool(const uint8_t* p, size_t size, Cell* cell) noexcept nogil


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return <uint8_t>(byte - c"0") < 10


cdef inline bint is_blank(uint8_t byte) noexcept nogil:
    return byte == c" " or byte == c"\t"


cdef inline void trim(Cell* text) noexcept nogil:
    while text.size and is_blank(text.data[0]):
        text.data += 1
        text.size -= 1
    while text.size and is_blank(text.data[text.size - 1]):
        text.size -= 1


cdef inline int64_t plain_digits(const uint8_t* p, size_t size) noexcept nogil:
    """The value of 1 to 16 digits and nothing else, or -1."""
    if size - 1 < 8:
        return eight_digits(p, size)
    if size - 1 >= 16:
        return -1
    cdef int64_t high = eight_digits(p, size - 8), low = eight_digits(p + size - 8, 8)
    return -1 if (high | low) < 0 else high * 100000000 + low
