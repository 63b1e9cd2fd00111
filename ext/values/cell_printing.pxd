# Cells as text. They are spelled as by Python's str(), except that None is empty and decimals never get an exponent.
#
# The GIL is not needed; it is taken for an OBJECT and for a very large or very small float. The caller owns `out`, and
# the cell is borrowed only for the call.

from mrcore._native.base.memory cimport Buffer
from mrcore._native.values.cells cimport Cell

cdef int append_text(Buffer out, const Cell* cell) except -1 nogil

# Appends the cell as `append_text` does, but writes tabs, line ends and backslashes as \t, \n, \r and \\.
cdef int append_escaped(Buffer out, const Cell* cell) except -1 nogil
