# Text to dates and times. Needs no GIL; the text obeys the slack rule (bits.pxd).

from libc.stdint cimport uint8_t

from mrcore._native.cells cimport Cell
from mrcore._native.numerals cimport DateOrder, Problem

# Sets a TIMESTAMP, or a ZONED if the text names an offset. A date alone is its midnight.
cdef Problem parse_timestamp(const uint8_t* p, size_t size, DateOrder order, Cell* cell) noexcept nogil
