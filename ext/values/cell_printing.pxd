# Cells as text. They are spelled as by Python's str(), except that None is empty and decimals never get an exponent.
#
# The GIL is not needed; it is taken for an OBJECT and for a very large or very small float. The caller owns `out`, and
# the cell is borrowed only for the call.

from mrcore._native.base.memory cimport Buffer
from mrcore._native.values.cells cimport Cell

cdef int append_text(Buffer out, const Cell* cell) except -1 nogil

# Appends cells as `append_text` does, with a tab between each two. Tabs, line ends and backslashes within them are
# written as \t, \n, \r and \\.
cdef int append_escaped(Buffer out, const Cell* row, size_t width) except -1 nogil
