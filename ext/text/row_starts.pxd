# Finding where a row starts, in delimited text that is not read from its beginning. Nothing here needs the GIL.

from libc.stdint cimport uint8_t

from mrcore._native.text.exact_reader cimport DialectBytes
from mrcore._native.text.row_shapes cimport RowShape

# `start` must be a line's start. Returns the first place from there on at which a row seems to start.
cdef const uint8_t* likely_row_start(const uint8_t* start, const uint8_t* end, RowShape shape) noexcept nogil
# `start` must be a row's start. Returns a place near `end` at which a row is sure to start, or else `start`.
cdef const uint8_t* late_row_start(const uint8_t* start, const uint8_t* end, DialectBytes dialect) noexcept nogil
