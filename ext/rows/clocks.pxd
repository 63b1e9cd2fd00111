# Reading times of day, and durations, as people write them. The text is borrowed, and no GIL is needed.

from mrcore._native.values.cells cimport Cell

# Sets the cell to the seconds in text such as 9:30, 21:05:07.5, 9:30 PM, 120:00 or -2 days, 3:00:00. Returns False for
# any other text.
cdef bint read_clock(Cell text, Cell* cell) noexcept nogil
