# Any Python value as a cell, and back. An OBJECT cell may hold a pickle, so it must come from a trusted source.

from mrcore._native.base.memory cimport Arena
from mrcore._native.values.cells cimport Cell

# Converts a value to a cell, which borrows from `arena`. A NumPy scalar, or a subclass of str, int or float, becomes
# the plain value. Both need the GIL.
cdef int to_cell(object value, Cell* cell, Arena arena) except -1
cdef object to_object(const Cell* cell)

# Turns a datetime whose zone has rules from an OBJECT into a ZONED cell, and takes the GIL only for that.
cdef int unwrap_time(Cell* cell) except -1 nogil
