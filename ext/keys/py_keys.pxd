# Python values as key fields, and back. All but `append_cell_key` need the GIL. Values are copied into the caller's
# Buffer, and decoded objects borrow nothing from the key.

cimport cython
from libc.stdint cimport uint8_t

from mrcore._native.base.bits cimport unlikely
from mrcore._native.base.memory cimport Arena, Buffer
from mrcore._native.keys.key_encoding cimport append_field
from mrcore._native.values.cells cimport OBJECT, Cell


@cython.final
cdef class desc:
    cdef readonly object value


# Both functions return 1 if decoding will give back the same values of the same types, else 0.
cdef int append_object_field(Buffer out, object value) except -1
cdef int append_object_key(Buffer out, object key) except -1  # A tuple's items become the fields.

# Reads one field and moves `p` past it. `flip` is 0xFF where the caller inverted the field, else 0.
cdef object read_object_field(const uint8_t** p, const uint8_t* end, uint8_t flip, Arena scratch)
cdef tuple read_object_key(const uint8_t* p, const uint8_t* end, Arena scratch)

cdef int append_packed_field(Buffer out, const Cell* cell, bint descending) except -1 with gil


cdef inline int append_cell_key(Buffer out, const Cell* cell, bint descending) except -1 nogil:
    """Appends any cell as a field. It takes the GIL only for an OBJECT."""
    if unlikely(cell.kind == OBJECT):
        return append_packed_field(out, cell, descending)
    return append_field(out, cell, descending)
