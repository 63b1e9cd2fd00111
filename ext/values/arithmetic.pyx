"""Adding, multiplying and dividing numbers of any two kinds."""

from libc.math cimport copysign, floor, fmod
from libc.stdint cimport int64_t

from mrcore._native.base.bits cimport add_overflows, int128_t, likely, multiply_overflows, uint128_t
from mrcore._native.values.cells cimport (
    FLOAT,
    INTEGER,
    MAX_DIGITS,
    POWERS_OF_TEN,
    Kind,
    magnitude,
    set_exact,
    set_float,
)

cdef enum:
    EXACT_POWERS = 22  # A double holds every power of ten up to this one.


cdef int calculate(Operation operation, const Cell* a, const Cell* b, Cell* result) except -1 nogil:
    if operation >= DIVIDE and (b.real == 0 if b.kind == FLOAT else b.number == 0):
        return ZERO_DIVISOR
    if a.kind == FLOAT or b.kind == FLOAT:
        set_float(result, calculate_floats(operation, as_double(a), as_double(b)))
        return DONE
    if operation == DIVIDE:
        set_float(result, ratio_of(a, b))
        return DONE
    cdef int128_t left = a.number, right = b.number, number
    cdef int scale = a.scale + b.scale if operation == MULTIPLY else max(a.scale, b.scale)
    if operation == MULTIPLY:
        if product_overflows(left, right, &number) or scale > MAX_DIGITS:
            return OVERFLOW
    elif a.scale != b.scale and not rescale(&left, scale - a.scale, &right, scale - b.scale):
        return OVERFLOW
    elif operation <= SUBTRACT:
        if add_overflows(left, right if operation == ADD else -right, &number):
            return OVERFLOW
    else:
        number = remainder_of(left, right)
        if operation == FLOOR_DIVIDE:
            number, scale = left // right - (number != left % right), 0
    set_exact(result, <Kind>max(a.kind, b.kind, <int>INTEGER), number, scale)
    return DONE if magnitude(number) < <uint128_t>POWERS_OF_TEN[<int>MAX_DIGITS] else OVERFLOW


cdef inline bint product_overflows(int128_t a, int128_t b, int128_t* product) noexcept nogil:
    if likely(a == <int64_t>a and b == <int64_t>b):
        product[0] = <int128_t><int64_t>a * <int64_t>b
        return False
    return multiply_overflows(a, b, product)


cdef inline bint rescale(int128_t* a, int a_places, int128_t* b, int b_places) noexcept nogil:
    if product_overflows(a[0], POWERS_OF_TEN[a_places], a):
        return False
    return not product_overflows(b[0], POWERS_OF_TEN[b_places], b)


cdef inline int128_t remainder_of(int128_t a, int128_t b) noexcept nogil:
    cdef int128_t rest = a % b
    return rest + b if rest and (rest < 0) != (b < 0) else rest


cdef double ratio_of(const Cell* a, const Cell* b) except? -1 nogil:
    """Rounds the exact quotient once."""
    cdef int128_t left = a.number, right = b.number
    if rescale(&left, b.scale, &right, a.scale) and not (magnitude(left) | magnitude(right)) >> 53:
        return <double><int64_t>left / <double><int64_t>right
    with gil:
        return <object>a.number * <object>POWERS_OF_TEN[b.scale] / (<object>b.number * <object>POWERS_OF_TEN[a.scale])


cdef double as_double(const Cell* number) except? -1 nogil:
    if number.kind == FLOAT:
        return number.real
    if not magnitude(number.number) >> 53 and number.scale <= EXACT_POWERS:
        return <double><int64_t>number.number / <double>POWERS_OF_TEN[number.scale]
    if not number.scale:
        return <double>number.number
    with gil:
        return <object>number.number / <object>POWERS_OF_TEN[number.scale]


cdef double calculate_floats(Operation operation, double a, double b) noexcept nogil:
    if operation <= SUBTRACT:
        return a + b if operation == ADD else a - b
    if operation <= DIVIDE:
        return a * b if operation == MULTIPLY else a / b
    cdef double rest = fmod(a, b), quotient = (a - rest) / b
    if rest and (rest < 0) != (b < 0):
        rest, quotient = rest + b, quotient - 1
    if operation == REMAINDER:
        return rest or copysign(0, b)
    # The quotient is a whole number but for rounding.
    return floor(quotient) + (quotient - floor(quotient) > 0.5) if quotient else copysign(0, a / b)
