"""Cutting a column's arrays into pages."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t, uintptr_t
from libc.string cimport memset

from mrcore._native.base.bits cimport copy, load64, store32, store64, trailing_zeros, unlikely
from mrcore._native.base.memory cimport append_foreign, room
from mrcore._native.columns.column_storage cimport OFFSETS, SIGNED, signed_at, unsigned_at

from mrcore.errors import OutputError


@cython.final
cdef class PlainPages:
    def __cinit__(self):
        self.values, self.levels, self.parts = Buffer(), Buffer(), Buffer()

    cdef void begin(self, Encoding encoding, size_t given_width, size_t width) noexcept nogil:
        self.encoding, self.given_width, self.width, self.is_whole = encoding, given_width, width, True

    cdef int take(self, arrays, bint are_last) except -1:
        cdef Part part
        self.has_last_part = are_last
        self.part = self.at = self.parts.size = 0
        for array in arrays:
            buffers = array.buffers
            part.validity, part.data = <uint8_t*><uintptr_t>buffers[0], <uint8_t*><uintptr_t>buffers[1]
            part.heap, part.length = <uint8_t*><uintptr_t>(0 if self.width else buffers[2]), array.length
            append_foreign(self.parts, &part, sizeof(Part))
        return 0

    cdef bint advance(self) except -1 nogil:
        cdef const Part* part
        cdef size_t most
        if self.is_whole:
            self.rows = self.count = self.longest = self.values.size = self.levels.size = 0
        while self.part < self.parts.size // sizeof(Part) and not is_full(self):
            part = <Part*>self.parts.data + self.part
            most = min(part.length - self.at, PAGE_ROWS - self.rows)
            if part.validity:
                take_with_nulls(self, part, self.at + most)
            else:
                take_values(self, part, most)
            if self.at == part.length:
                self.part, self.at = self.part + 1, 0
        if self.levels.size:
            mark_values(self)
        self.is_whole = is_full(self) or self.has_last_part and self.rows != 0
        return self.is_whole


cdef inline bint is_full(PlainPages page) noexcept nogil:
    return page.rows == PAGE_ROWS or page.values.size >= PAGE_BYTES


cdef int take_with_nulls(PlainPages page, const Part* part, size_t stop) except -1 nogil:
    cdef size_t nulls
    while page.at < stop and page.values.size < PAGE_BYTES:
        if nulls := equal_bits(part.validity, page.at, stop, 0):
            mark_values(page)
            memset(room(page.levels, 2 * nulls), 0, 2 * nulls)
            page.levels.size += 2 * nulls
            page.at, page.rows = page.at + nulls, page.rows + nulls
        take_values(page, part, equal_bits(part.validity, page.at, stop, ~<uint64_t>0))
    return 0


cdef inline size_t equal_bits(const uint8_t* bits, size_t start, size_t stop, uint64_t wanted) noexcept nogil:
    """Counts the bits from `start` on that are as those of `wanted`."""
    cdef size_t at = start
    cdef uint64_t differing
    while at < stop:
        if differing := (load64(bits + (at >> 3)) ^ wanted) >> (at & 7):
            at += trailing_zeros(differing)
            break
        at += 64 - (at & 7)
    return min(at, stop) - start


cdef inline int mark_values(PlainPages page) except -1 nogil:
    """Gives a level to the rows since the last null."""
    cdef size_t count = page.rows - page.levels.size // 2, i
    cdef uint16_t* levels = <uint16_t*>room(page.levels, 2 * count)
    for i in range(count):
        levels[i] = 1
    page.levels.size += 2 * count
    return 0


cdef inline int take_values(PlainPages page, const Part* part, size_t count) except -1 nogil:
    """Takes rows that are not null, and fewer if they fill the page."""
    if page.encoding == OFFSETS:
        count = take_strings(page, part, count, 4) if page.given_width == 4 else take_strings(page, part, count, 8)
    else:
        take_numbers(page, part.data + page.at * page.given_width, count)
    page.at, page.rows, page.count = page.at + count, page.rows + count, page.count + count
    return 0


cdef inline Py_ssize_t take_strings(PlainPages page, const Part* part, size_t count, size_t width) except -1 nogil:
    cdef const uint8_t* offsets = part.data + page.at * width
    cdef const uint8_t* heap = part.heap
    cdef size_t start = unsigned_at(offsets, 0, width), left = PAGE_BYTES - page.values.size, longest = 0, stop, i
    while count and unlikely(unsigned_at(offsets, count - 1, width) - start + 4 * (count - 1) >= left):
        count -= 1
    cdef uint8_t* p = room(page.values, unsigned_at(offsets, count, width) - start + 4 * count)
    for i in range(count):
        stop = unsigned_at(offsets, i + 1, width)
        store32(p, stop - start)
        copy(p + 4, heap + start, stop - start)
        p, start, longest = p + 4 + stop - start, stop, max(longest, stop - start)
    page.values.size, page.longest = p - page.values.data, max(page.longest, longest)
    return count


cdef inline int take_numbers(PlainPages page, const uint8_t* given, size_t count) except -1 nogil:
    cdef size_t given_width = page.given_width, width = page.width, i
    cdef uint8_t* p = room(page.values, count * width)
    cdef int64_t number, lost = 0
    page.values.size += count * width
    if given_width == width:
        copy(p, given, count * width)
    elif given_width < width:
        for i in range(count):
            number = signed_at(given, i, given_width) if page.encoding == SIGNED else unsigned_at(given, i, given_width)
            store64(p + i * width, number)
    else:
        for i in range(count):
            number = load64(given + i * given_width)
            lost |= <int64_t>load64(given + i * given_width + 8) ^ number >> 63 if given_width > 8 else 0
            lost |= number ^ <int32_t>number if width == 4 else 0
            store64(p + i * width, number)
    if unlikely(lost != 0):
        with gil:
            raise OutputError("Parquet cannot hold the output: a decimal has more digits than its type allows")
    return 0
