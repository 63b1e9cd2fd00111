"""Comparing cells of different kinds."""

from mrcore._native.base.bits cimport int128_t, multiply_overflows
from mrcore._native.keys.py_keys cimport append_cell_key
from mrcore._native.values.cells cimport POWERS_OF_TEN


cdef int compare_as_keys(const Cell* a, const Cell* b, Buffer scratch) except -2 nogil:
    cdef int128_t left, right
    cdef int scale
    if is_exact(a) and is_exact(b):
        scale = max(a.scale, b.scale)
        if not (
            multiply_overflows(a.number, POWERS_OF_TEN[scale - a.scale], &left)
            or multiply_overflows(b.number, POWERS_OF_TEN[scale - b.scale], &right)
        ):
            return (left > right) - (left < right)
    scratch.size = 0
    append_cell_key(scratch, a, False)
    cdef size_t middle = scratch.size
    append_cell_key(scratch, b, False)
    cdef int order = compare_bytes(scratch.data, middle, scratch.data + middle, scratch.size - middle)
    return (order > 0) - (order < 0)
