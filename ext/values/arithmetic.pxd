# Arithmetic on cells that hold numbers. Ints and decimals are exact, and division rounds down, as Python's does for
# ints. The GIL is taken only to round a number of more than 53 bits to a float. The result may be one of the operands.

from libc.stdint cimport int64_t

from mrcore._native.base.bits cimport int128_t
from mrcore._native.values.cells cimport DECIMAL, INTEGER, POWERS_OF_TEN, Cell, Kind, set_exact

cpdef enum Operation:
    ADD
    SUBTRACT
    MULTIPLY
    DIVIDE
    FLOOR_DIVIDE
    REMAINDER

cdef enum Outcome:
    DONE
    OVERFLOW
    ZERO_DIVISOR

cdef int calculate(Operation operation, const Cell* a, const Cell* b, Cell* result) except -1 nogil  # Gives an Outcome.
cdef double as_double(const Cell* number) except? -1 nogil


cdef inline bint is_small(const Cell* cell) noexcept nogil:
    return (cell.kind == INTEGER or cell.kind == DECIMAL) and cell.number == <int64_t>cell.number and cell.scale <= 18


cdef inline bint calculate_small(Operation operation, const Cell* a, const Cell* b, Cell* result) noexcept nogil:
    """Does the usual sums and products, which cannot overflow. Returns False for any other."""
    if operation > MULTIPLY or not is_small(a) or not is_small(b):
        return False
    cdef int scale = a.scale + b.scale if operation == MULTIPLY else max(a.scale, b.scale)
    cdef int64_t factor = <int64_t>(b.number if operation == MULTIPLY else POWERS_OF_TEN[scale - a.scale])
    cdef int128_t number = <int128_t><int64_t>a.number * factor
    if operation != MULTIPLY:
        factor = <int64_t>POWERS_OF_TEN[scale - b.scale]
        number += <int128_t><int64_t>b.number * (factor if operation == ADD else -factor)
    set_exact(result, <Kind>max(a.kind, b.kind), number, scale)
    return True
