# How the values of one key are folded into one. A partial result has the same form as a value, so the map side may fold
# as much or as little as it likes. The GIL is taken only to compare an OBJECT.

from mrcore._native.cells cimport NOTHING, Cell
from mrcore._native.memory cimport Buffer
from mrcore._native.ordering cimport compare_cells

cdef enum Fold:
    # The letters by which Python names them.
    SUM = 115  # s
    LEAST = 108  # l
    GREATEST = 103  # g
    MEAN = 109  # m: a SUM, divided in the end by the next value, which is a COUNT_FOR_MEAN
    COUNT_FOR_MEAN = 99  # c
    RUNNING_TOTAL = 114  # r: a SUM that goes on through all the keys of a group


cdef inline int beats(int fold, const Cell* value, const Cell* best, Buffer scratch) except -1 nogil:
    """For LEAST and GREATEST, which pass over NOTHING and keep the first of equal values."""
    if value.kind == NOTHING or best.kind == NOTHING:
        return value.kind != NOTHING
    return compare_cells(value, best, scratch) == (-1 if fold == LEAST else 1)
