# Cells as text, spelled as Python's str() would, but None is empty and decimals never get an exponent.
# The GIL is not needed; it is taken for an OBJECT and for a very large or very small float.

from mrcore._native.base.memory cimport Buffer
from mrcore._native.values.cells cimport Cell

cdef int append_text(Buffer out, const Cell* cell) except -1 nogil

# The same, with tabs, line ends and backslashes written \t, \n, \r and \\.
cdef int append_escaped(Buffer out, const Cell* cell) except -1 nogil
