# Java's modified UTF-8, in which U+0000 is c0 80 and a character past U+FFFF is its two surrogates. Nothing here needs
# the GIL, and the caller owns all the memory. A surrogate with no partner passes both ways as its three bytes, which is
# how cells hold Python's.

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

from mrcore._native.base.utf8 cimport is_utf8


cdef inline Py_ssize_t from_modified(uint8_t* out, const uint8_t* p, size_t size) noexcept nogil:
    """Converts to UTF-8. Writes at most `size` bytes and returns how many, or -1 if the text is malformed."""
    cdef size_t at = 0, made = 0, width
    cdef uint32_t point
    while at < size:
        width = 1 if p[at] < 0x80 else 2 if p[at] < 0xE0 else 3
        if size - at >= 6 and is_surrogate(p + at, 0xA0) and is_surrogate(p + at + 3, 0xB0):
            point = 0x10000 + (surrogate_bits(p + at) << 10 | surrogate_bits(p + at + 3))
            out[made], out[made + 1] = 0xF0 | point >> 18, 0x80 | point >> 12 & 0x3F
            out[made + 2], out[made + 3] = 0x80 | point >> 6 & 0x3F, 0x80 | point & 0x3F
            at, made = at + 6, made + 4
        elif size - at < width:
            return -1
        elif p[at] == 0xC0 and p[at + 1] == 0x80:
            out[made] = 0
            at, made = at + 2, made + 1
        elif is_utf8(p + at, width) or width == 3 and (is_surrogate(p + at, 0xA0) or is_surrogate(p + at, 0xB0)):
            memcpy(out + made, p + at, width)
            at, made = at + width, made + width
        else:
            return -1
    return made


cdef inline size_t to_modified(uint8_t* out, const uint8_t* p, size_t size) noexcept nogil:
    """Converts from UTF-8. Writes at most twice `size` bytes and returns how many."""
    cdef size_t at = 0, made = 0
    cdef uint32_t point
    while at < size:
        if p[at] >= 0xF0 and size - at >= 4:
            point = (p[at] & 7) << 18 | (p[at + 1] & 0x3F) << 12 | (p[at + 2] & 0x3F) << 6 | p[at + 3] & 0x3F
            write_surrogate(out + made, 0xA0, (point - 0x10000) >> 10)
            write_surrogate(out + made + 3, 0xB0, point)
            at, made = at + 4, made + 6
        elif p[at]:
            out[made] = p[at]
            at, made = at + 1, made + 1
        else:
            out[made], out[made + 1] = 0xC0, 0x80
            at, made = at + 1, made + 2
    return made


cdef inline bint is_surrogate(const uint8_t* p, uint8_t half) noexcept nogil:
    return p[0] == 0xED and p[1] & 0xF0 == half and p[2] & 0xC0 == 0x80


cdef inline uint32_t surrogate_bits(const uint8_t* p) noexcept nogil:
    return (p[1] & 0x0F) << 6 | p[2] & 0x3F


cdef inline void write_surrogate(uint8_t* p, uint8_t half, uint32_t bits) noexcept nogil:
    p[0], p[1], p[2] = 0xED, half | bits >> 6 & 0x0F, 0x80 | bits & 0x3F
