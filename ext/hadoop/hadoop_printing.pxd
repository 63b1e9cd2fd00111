# Printing floats as Java does. It needs no GIL, and appends to a Buffer that the caller owns.

from mrcore._native.base.memory cimport Buffer

# Appends what Float.toString gives if `single` is set, and else what Double.toString gives. That is mostly the fewest
# digits that read back the same.
cdef int append_java_float(Buffer out, double real, bint single) except -1 nogil
