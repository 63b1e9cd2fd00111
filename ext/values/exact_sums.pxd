# Exact sums, which therefore do not depend on the order or grouping of their terms. Nothing here needs the GIL. The
# caller owns every struct, and none holds a pointer.

from libc.stdint cimport int64_t, uint64_t

from mrcore._native.base.bits cimport add_overflows, int128_t, likely, uint128_t
from mrcore._native.values.cells cimport FLOAT, NOTHING, Cell

cdef enum:
    # Doubles span 2,098 bits, which take 66 limbs. The others leave room for the sum to grow.
    LIMBS = 70

cdef struct Wide:
    # The value is carries * 10**38 + whole + fraction / 10**38. Both `whole` and `fraction` are below 10**38.
    int64_t carries
    uint128_t whole, fraction
    int kind, scale  # Each is the greatest among the terms. The kind is NOTHING if there are no terms.

cdef struct Total:
    # A Total sums any number of terms. Floats go into `reals` while that stays exact, and from then on into `limbs`.
    # Other numbers likewise go into `exact` and `wide`, so that only the final sum can be too large.
    Cell exact  # This is NOTHING until an int or a decimal is added.
    Wide wide
    Cell reals  # This is NOTHING until a finite float is added.
    double special  # This is the sum of the infinite and NaN terms.
    uint64_t limb_terms
    # The limbs form a fixed-point number. Each holds 32 bits, with room for carries. Limb 0 starts at 2**-1074.
    int64_t[LIMBS] limbs

cdef bint add_rescaled(Cell* total, const Cell* term) noexcept nogil
cdef void clear_total(Total* total) noexcept nogil
cdef void add_to_total(Total* total, const Cell* term) noexcept nogil

# Sets `result` to the sum: an int or a decimal exactly, a float correctly rounded, or 0 if there were no terms. Raises
# BadSum if the sum has too many digits.
cdef int read_total(const Total* total, Cell* result) except -1 nogil
# Sets `result` to the mean, which is NOTHING if `count` is 0. It is a float, or for decimals a decimal of up to 28
# digits, as Python divides them.
cdef int read_mean(const Total* total, int128_t count, Cell* result) except -1 nogil


cdef inline double two_sum(double a, double b, double* error) noexcept nogil:
    cdef double rounded = a + b, b_part = rounded - a
    error[0] = (a - (rounded - b_part)) + (b - b_part)
    return rounded


cdef inline bint add_exactly(Cell* total, const Cell* term) noexcept nogil:
    """Adds a number or NOTHING. Returns False, with the total unchanged, if one cell cannot hold the sum."""
    cdef int128_t number
    cdef double real, residue, lost, more_lost
    if term.kind == NOTHING:
        return True
    if total.kind == NOTHING:
        total[0] = term[0]
        return True
    if total.kind == FLOAT or term.kind == FLOAT:
        if total.kind != term.kind:
            return False
        real = two_sum(total.real, term.real, &residue)
        residue = two_sum(two_sum(total.residue, residue, &lost), term.residue, &more_lost)
        if lost != 0 or more_lost != 0:  # This also catches the NaN that an infinity leaves.
            return False
        total.real, total.residue = real, residue
        return True
    if not likely(total.kind == term.kind and total.scale == term.scale):
        return add_rescaled(total, term)
    if add_overflows(total.number, term.number, &number):
        return False
    total.number = number
    return True
