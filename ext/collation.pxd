# GNU sort's orderings in the C locale, as bytes whose memcmp order is theirs. Nothing here needs the GIL, and the text
# obeys the slack rule (bits.pxd). No result is the start of another, so they can be joined, and inverted to descend.

from libc.stdint cimport uint8_t

from mrcore._native.memory cimport Buffer

cdef int append_numeric(Buffer out, const uint8_t* p, size_t size) except -1 nogil  # -n
cdef int append_human(Buffer out, const uint8_t* p, size_t size) except -1 nogil  # -h
cdef int append_general(Buffer out, const uint8_t* p, size_t size) except -1 nogil  # -g
cdef int append_version(Buffer out, const uint8_t* p, size_t size) except -1 nogil  # -V


cdef inline bint is_blank(uint8_t byte) noexcept nogil:
    """A line feed can be met only where lines end in NUL."""
    return byte <= c" " and (byte == c" " or byte == c"\t" or byte == c"\n")


cdef inline const uint8_t* skip_blanks(const uint8_t* p, const uint8_t* end) noexcept nogil:
    while p < end and is_blank(p[0]):
        p += 1
    return p
