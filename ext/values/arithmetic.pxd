# Arithmetic on cells that hold numbers. Ints and decimals are exact, and division rounds down, as Python's does for
# ints. The GIL is taken only to round a number of more than 53 bits to a float. The result may be one of the operands.

from mrcore._native.values.cells cimport Cell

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
