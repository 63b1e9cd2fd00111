# Needs no GIL.

from mrcore._native.base.memory cimport Buffer

# As Float.toString if `single`, else as Double.toString: mostly the fewest digits that read back the same.
cdef int append_java_float(Buffer out, double real, bint single) except -1 nogil
