"""Encoding a page's levels and values, and finding the bounds of those."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport INT32_MIN, INT64_MIN, int32_t, uint16_t
from libc.string cimport memset

from mrcore._native.base.bits cimport (
    compare_bytes,
    first_bytes,
    leading_zeros,
    load32,
    load64,
    store32,
    swap64,
    unlikely,
)
from mrcore._native.base.memory cimport append, append_byte, room
from mrcore._native.columns.column_storage cimport OFFSETS, REAL, SIGNED
from mrcore._native.parquet.hybrid cimport append_hybrid, append_repeat
from mrcore._native.parquet.page_dictionary cimport string_at

ctypedef fused Integer:
    int32_t
    int64_t

cdef enum:
    LONGEST_BOUND = 4096  # A longer string would swell the footer, so its page has no bounds.


@cython.final
cdef class DataPages:
    def __cinit__(self):
        self.plain, self.dictionary = PlainPages(), PageDictionary()
        self.indices, self.seen = Buffer(), Buffer()

    cdef int begin(self, bint is_nullable, size_t indexed_values) except -1 nogil:
        self.is_nullable, self.is_indexed = is_nullable, indexed_values != 0
        return self.dictionary.begin(indexed_values)

    cdef bint advance(self, Buffer out) except -1 nogil:
        if not self.plain.advance():
            return False
        encode(self, out)
        return True

    cdef tuple bounds(self):
        cdef const uint8_t* least = self.least_string.string
        cdef const uint8_t* greatest = self.greatest_string.string
        if self.plain.encoding == OFFSETS:
            if max(load32(least), load32(greatest)) > LONGEST_BOUND:
                return None, None
            return least[4:4 + load32(least)], greatest[4:4 + load32(greatest)]
        if self.plain.encoding == REAL:
            # Readers do not agree on a NaN's order. They all take the two zeros to be equal.
            return (None, None) if self.has_nan else (self.least_real or -0.0, self.greatest_real or 0.0)
        flipped = 0 if self.plain.encoding == SIGNED else <uint64_t>1 << 8 * self.plain.width - 1
        return <object>self.least + <object>flipped, <object>self.greatest + <object>flipped


cdef int encode(DataPages pages, Buffer out) except -1 nogil:
    cdef uint16_t* indices = <uint16_t*>room(pages.indices, 2 * pages.plain.count)
    cdef size_t width
    if pages.is_nullable:
        append_levels(pages, out)
    pages.is_indexed = pages.is_indexed and pages.dictionary.has_room(pages.plain)
    if pages.is_indexed:
        pages.dictionary.number(pages.plain, indices)
        width = 64 - leading_zeros(max(pages.dictionary.count, <size_t>2) - 1)
        append_byte(out, width)
        append_hybrid(out, indices, pages.plain.count, width)
    else:
        append(out, pages.plain.values.data, pages.plain.values.size)
    return find_bounds(pages, indices) if pages.plain.count else 0


cdef int append_levels(DataPages pages, Buffer out) except -1 nogil:
    cdef size_t start = out.size
    room(out, 4)
    out.size += 4
    if pages.plain.levels.size:
        append_hybrid(out, <uint16_t*>pages.plain.levels.data, pages.plain.rows, 1)
    else:
        append_repeat(out, 1, pages.plain.rows, 1)
    store32(out.data + start, out.size - start - 4)
    return 0


cdef int find_bounds(DataPages pages, const uint16_t* indices) except -1 nogil:
    cdef bint is_signed = pages.plain.encoding == SIGNED
    if pages.plain.encoding == OFFSETS:
        return bound_strings(pages, indices)
    # With the width as a constant, the compiler makes a loop for each.
    if pages.plain.encoding == REAL:
        return bound_reals(pages, 8) if pages.plain.width == 8 else bound_reals(pages, 4)
    if pages.plain.width == 4:
        return bound_integers(pages, <int32_t*>pages.plain.values.data, is_signed)
    return bound_integers(pages, <int64_t*>pages.plain.values.data, is_signed)


cdef inline int bound_integers(DataPages pages, Integer* values, bint is_signed) noexcept nogil:
    """An unsigned number has its top bit flipped, so that it compares as a signed one."""
    cdef Integer top_bit = <Integer>(INT32_MIN if sizeof(Integer) == 4 else INT64_MIN)
    cdef Integer least = ~top_bit, greatest = top_bit, flip = 0 if is_signed else top_bit
    cdef size_t i
    for i in range(pages.plain.count):
        least, greatest = min(least, values[i] ^ flip), max(greatest, values[i] ^ flip)
    pages.least, pages.greatest = least, greatest
    return 0


cdef inline int bound_reals(DataPages pages, size_t width) noexcept nogil:
    cdef const uint8_t* values = pages.plain.values.data
    cdef double least = INFINITY, greatest = -INFINITY, number
    cdef bint has_nan = False
    cdef size_t i
    for i in range(pages.plain.count):
        number = (<double*>values)[i] if width == 8 else (<float*>values)[i]
        least, greatest, has_nan = min(least, number), max(greatest, number), has_nan | (number != number)
    pages.least_real, pages.greatest_real, pages.has_nan = least, greatest, has_nan
    return 0


cdef int bound_strings(DataPages pages, const uint16_t* indices) except -1 nogil:
    cdef const uint8_t* p = pages.plain.values.data
    cdef Bound least = bound_of(p), greatest = least
    cdef uint8_t* seen
    cdef size_t i
    if pages.is_indexed:
        seen = <uint8_t*>memset(room(pages.seen, pages.dictionary.count), 0, pages.dictionary.count)
        for i in range(pages.plain.count):
            seen[indices[i]] = True
        for i in range(pages.dictionary.count):
            if seen[i]:
                widen(&least, &greatest, bound_of(string_at(pages.dictionary, i)))
    else:
        for _ in range(pages.plain.count):
            widen(&least, &greatest, bound_of(p))
            p += 4 + load32(p)
    pages.least_string, pages.greatest_string = least, greatest
    return 0


cdef inline Bound bound_of(const uint8_t* string) noexcept nogil:
    return Bound(string, swap64(load64(string + 4) & first_bytes(load32(string))))


cdef inline void widen(Bound* least, Bound* greatest, Bound other) noexcept nogil:
    if unlikely(other.prefix <= least.prefix) and is_before(other.string, least.string):
        least[0] = other
    elif unlikely(other.prefix >= greatest.prefix) and is_before(greatest.string, other.string):
        greatest[0] = other


cdef inline bint is_before(const uint8_t* one, const uint8_t* other) noexcept nogil:
    return compare_bytes(one + 4, load32(one), other + 4, load32(other)) < 0
