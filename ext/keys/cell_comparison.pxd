# The order of two cells, which is that of their key fields. The GIL is taken only for an OBJECT. The cells are borrowed
# for the call, and the caller's `scratch` may be overwritten.

from mrcore._native.base.bits cimport compare_bytes
from mrcore._native.base.memory cimport Buffer
from mrcore._native.values.cells cimport DATE, FLOAT, TEXT, Cell, is_exact

cdef int compare_as_keys(const Cell* a, const Cell* b, Buffer scratch) except -2 nogil


cdef inline int compare_cells(const Cell* a, const Cell* b, Buffer scratch) except -2 nogil:
    """Returns -1, 0 or 1 as `a` sorts before, with or after `b`."""
    cdef int order
    if is_exact(a) and is_exact(b) and a.scale == b.scale:
        return (a.number > b.number) - (a.number < b.number)
    if a.kind == b.kind:
        if a.kind == TEXT:
            order = compare_bytes(a.data, a.size, b.data, b.size)
            return (order > 0) - (order < 0)
        if a.kind == FLOAT and a.real == a.real and b.real == b.real:
            return (a.real > b.real) - (a.real < b.real)
        if a.kind == DATE:
            return (a.ticks > b.ticks) - (a.ticks < b.ticks)
    return compare_as_keys(a, b, scratch)
