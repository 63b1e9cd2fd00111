"""Encoding cells as key fields, and finding and reading fields in a key."""

from libc.math cimport fabs, floor, fma, frexp, isinf, isnan, ldexp
from libc.string cimport memchr, memset

from mrcore._native.base.bits cimport bits_double, int128_t, leading_zeros, load32, zero_bytes
from mrcore._native.base.memory cimport append_byte, take
from mrcore._native.values.cells cimport POWERS_OF_TEN, set_time

cdef int64_t SECONDS_BIAS = <int64_t>1 << SECONDS_BITS


cdef int append_string(Buffer out, uint8_t tag, const uint8_t* data, size_t size) except -1 nogil:
    """Appends an escaped string. It reads nothing past `size`, so the bytes need no padding."""
    cdef size_t i, escapes = 0
    for i in range(size):
        escapes += data[i] <= ESCAPE
    cdef uint8_t* p = room(out, size + escapes + 2)
    p[0] = tag
    for i in range(size):
        if data[i] <= ESCAPE:
            p += 1
            p[0] = ESCAPE
        p += 1
        p[0] = data[i] + (data[i] <= ESCAPE)
    p[1] = END
    out.size = p + 2 - out.data
    return 0


cdef inline int append_big_endian(Buffer out, uint128_t value, int width) except -1 nogil:
    cdef uint8_t* p = room(out, 16)
    value <<= 128 - 8 * width
    store64(p, swap64(<uint64_t>(value >> 64)))
    store64(p + 8, swap64(<uint64_t>value))
    out.size += width
    return 0


cdef inline int append_whole(Buffer out, uint128_t doubled) except -1 nogil:
    cdef uint64_t high = <uint64_t>(doubled >> 64)
    cdef int width = 16 - leading_zeros(high) // 8 if high else 8 - leading_zeros(<uint64_t>doubled | 1) // 8
    if not doubled:
        return append_byte(out, TAG_ZERO)
    append_byte(out, TAG_ZERO + width)
    return append_big_endian(out, doubled, width)


cdef inline void negate(Buffer out, size_t start) noexcept nogil:
    out.data[start] = 2 * TAG_ZERO - out.data[start]
    invert(out, start + 1)


cdef double divide_down(uint128_t part, uint128_t unit, bint* inexact) noexcept nogil:
    """Returns the largest double that is at most part / unit. Requires 0 < part < unit."""
    cdef double quotient, excess
    cdef uint64_t bits = 0
    cdef int places = 0
    if not unit >> 53:
        quotient = <double><int64_t>part / <double><int64_t>unit
        excess = fma(quotient, <double><int64_t>unit, -<double><int64_t>part)
        inexact[0] = excess != 0
        return bits_double(double_bits(quotient) - (excess > 0))
    while not bits >> 52:
        part <<= 1
        bits = bits << 1 | (part >= unit)
        part -= unit if part >= unit else 0
        places += 1
    inexact[0] = part != 0
    return ldexp(<double>bits, -places)


cdef inline uint128_t split_digits(uint128_t* number, int places) noexcept nogil:
    """Returns number // 10**places and leaves the remainder, in 64 bits where that will do."""
    cdef uint128_t high, unit = POWERS_OF_TEN[places]
    high = number[0] // unit if (number[0] | unit) >> 64 else <uint64_t>number[0] // <uint64_t>unit
    number[0] -= high * unit
    return high


cdef int append_exact(Buffer out, uint128_t number, int scale) except -1 nogil:
    cdef uint128_t whole = split_digits(&number, scale)
    cdef bint inexact
    cdef uint8_t pair
    append_whole(out, whole << 1 | (number != 0))
    if not number:
        return 0
    cdef double fraction = divide_down(number, POWERS_OF_TEN[scale], &inexact)
    append_big_endian(out, double_bits(fraction) << 1 | inexact, 8)
    if scale & 1:
        number, scale = number * 10, scale + 1
    while inexact and number:
        scale -= 2
        pair = <uint8_t>split_digits(&number, scale)
        append_byte(out, 2 * pair + (number != 0))
    return 0


cdef int append_float(Buffer out, double real) except -1 nogil:
    """Appends the field of a float, which must not be negative or NaN."""
    cdef double whole, fraction
    cdef int bits, width
    if isinf(real):
        return append_byte(out, TAG_ZERO + INFINITE)
    if real < 2.0 ** 127:
        whole = <double><int64_t>real if real < 2.0 ** 62 else floor(real)
        fraction = real - whole
        append_whole(out, (<uint128_t><int64_t>whole if real < 2.0 ** 62 else <uint128_t>whole) << 1 | (fraction != 0))
        return append_big_endian(out, double_bits(fraction) << 1, 8) if fraction else 0
    frexp(real, &bits)
    width = bits // 8 + 1
    append_byte(out, TAG_ZERO + LONG_NUMBER)
    append_big_endian(out, width, 4)
    append_big_endian(out, <uint64_t>ldexp(real, 1 - 8 * (width - 8)), 8)
    memset(room(out, width - 8), 0, width - 8)
    out.size += width - 8
    return 0


cdef int append_any_field(Buffer out, const Cell* cell) except -1 nogil:
    cdef size_t start = out.size
    if is_exact(cell):
        append_exact(out, magnitude(cell.number), cell.scale)
        if cell.number < 0:
            negate(out, start)
    elif cell.kind == FLOAT and isnan(cell.real):
        append_byte(out, TAG_NAN)
    elif cell.kind == FLOAT:
        append_float(out, fabs(cell.real))
        if cell.real < 0:
            negate(out, start)
    elif cell.kind == TEXT or cell.kind == BYTES:
        append_plain_string(out, TAG_TEXT if cell.kind == TEXT else TAG_BYTES, cell.data, cell.size)
    elif cell.kind == DATE:
        append_field(out, cell, False)
    elif cell.kind == TIMESTAMP or cell.kind == ZONED:
        out.size = put_number_field(room(out, SHORT_FIELD), cell, 0) - out.data
    else:
        append_byte(out, TAG_NONE)
    return 0


cdef inline uint8_t flip_of(uint8_t tag) noexcept nogil:
    return 0xFF if tag & DESCENDING else 0


cdef const uint8_t* read_number(const uint8_t* p, const uint8_t* end, Number* number) noexcept nogil:
    cdef int width = (p[0] ^ flip_of(p[0])) - TAG_ZERO
    number.negative = width < 0
    number.flip = flip_of(p[0]) ^ (0xFF if width < 0 else 0)
    number.whole_size = width if width >= 0 else -width
    number.whole = p + 1
    number.fraction = 0
    number.digits = NULL
    cdef uint64_t flips = -<uint64_t>(number.flip & 1), code
    if number.whole_size == LONG_NUMBER:
        number.whole_size = swap32(load32(p + 1) ^ <uint32_t>flips)
        number.whole += 4
    if <Py_ssize_t>number.whole_size > end - number.whole:
        return NULL
    p = number.whole + number.whole_size
    if number.whole_size and ((p - 1)[0] ^ number.flip) & 1:
        code = swap64(load64(p) ^ flips)
        number.fraction = bits_double(code >> 1)
        p += 8
        if code & 1:
            number.digits = p
            while p < end and (p[0] ^ number.flip) & 1:
                p += 1
            p += 1
    number.end = p
    return p if p <= end else NULL


cdef const uint8_t* skip_nested(const uint8_t* p, const uint8_t* end, int depth) noexcept nogil:
    if p >= end or depth > MAX_NESTING:
        return NULL
    cdef uint8_t flip = flip_of(p[0]), tag = p[0] ^ flip
    cdef Number number
    if tag == TAG_TEXT or tag == TAG_BYTES:
        p = <const uint8_t*>memchr(p, END ^ flip, end - p)
        return p + 1 if p else NULL
    if TAG_ZERO - LONG_NUMBER <= tag <= TAG_ZERO + LONG_NUMBER:
        return read_number(p, end, &number)
    if tag == TAG_TUPLE or tag == TAG_LIST:
        p += 1
        while p and p < end and p[0] != END ^ flip:
            p = skip_nested(p, end, depth + 1)
        return p + 1 if p and p < end else NULL
    if tag == TAG_DATE:
        p += 5
    elif tag == TAG_TIMESTAMP or tag == TAG_INSTANT:
        p += 10
    elif TAG_DURATION <= tag <= TAG_UUID:
        p += 1 + (UUID_SIZE if tag == TAG_UUID else SPAN_SIZE)
    elif tag == TAG_NONE or tag == TAG_NAN or tag == TAG_ZERO - INFINITE or tag == TAG_ZERO + INFINITE:
        p += 1
    else:
        return NULL
    return p if p <= end else NULL


cdef const uint8_t* skip_field(const uint8_t* p, const uint8_t* end) noexcept nogil:
    return skip_nested(p, end, 0)


cdef int too_few_fields(int fields) except -1 with gil:
    raise ValueError(f"a key does not start with {fields} encoded field{'s' if fields != 1 else ''} to group on")


cdef Py_ssize_t fields_size(const uint8_t* key, size_t size, int fields) except -1 nogil:
    cdef const uint8_t* p = key
    if fields == WHOLE_KEY:
        return size
    for _ in range(fields):
        p = skip_nested(p, key + size, 0)
        if not p:
            return too_few_fields(fields)
    return p - key


cdef const uint8_t* read_string(const uint8_t* p, const uint8_t* end, Cell* cell, Arena arena) except NULL nogil:
    cdef uint8_t flip = flip_of(p[0])
    cdef const uint8_t* stop = p + 1
    cdef uint64_t low = 0
    cdef uint8_t* to
    cell.kind = TEXT if p[0] ^ flip == TAG_TEXT else BYTES
    p += 1
    if not flip:
        while True:
            low = bytes_below(load64(stop), ESCAPE + 1)
            if low:
                break
            stop += 8
        stop += zero_bytes(low)
        if stop[0] == END:
            cell.data, cell.size = p, stop - p
            return stop + 1
    stop = <const uint8_t*>memchr(p, END ^ flip, end - p)
    to = take(arena, stop - p)
    cell.data = to
    while p < stop:
        to[0] = p[0] ^ flip
        if to[0] == ESCAPE and p + 1 < stop:
            p += 1
            to[0] = (p[0] ^ flip) - 1
        p += 1
        to += 1
    cell.size = to - cell.data
    return stop + 1


cdef const uint8_t* read_field(const uint8_t* p, const uint8_t* end, Cell* cell, Arena arena) except NULL nogil:
    cdef uint8_t tag = p[0] ^ flip_of(p[0])
    cdef uint64_t flips = -<uint64_t>(p[0] >> 7), word
    cdef uint128_t doubled = 0
    cdef Number number
    cdef size_t i
    if tag == TAG_TEXT or tag == TAG_BYTES:
        return read_string(p, end, cell, arena)
    if TAG_ZERO < tag <= TAG_ZERO + 8:
        word = swap64(load64(p + 1) ^ flips) >> (64 - 8 * (tag - TAG_ZERO))
        if not word & 1:
            set_exact(cell, INTEGER, word >> 1, 0)
            return p + 1 + (tag - TAG_ZERO)
    elif TAG_ZERO - LONG_NUMBER < tag < TAG_ZERO + LONG_NUMBER:
        p = read_number(p, end, &number)
        for i in range(number.whole_size):
            doubled = doubled << 8 | <uint8_t>(number.whole[i] ^ number.flip)
        set_exact(cell, INTEGER, -<int128_t>(doubled >> 1) if number.negative else <int128_t>(doubled >> 1), 0)
        return p
    elif tag == TAG_DATE:
        set_time(cell, DATE, <int>(swap32(load32(p + 1) ^ <uint32_t>flips) ^ 0x80000000U), 0)
        return p + 5
    elif tag == TAG_TIMESTAMP or tag == TAG_INSTANT:
        set_time(
            cell,
            TIMESTAMP if tag == TAG_TIMESTAMP else ZONED,
            <int64_t>(swap64(load64(p + 1) ^ flips) >> 24) - SECONDS_BIAS,
            swap32(load32(p + 6) ^ <uint32_t>flips),
        )
        return p + 10
    set_bytes(cell, NOTHING, NULL, 0)
    return skip_nested(p, end, 0)
