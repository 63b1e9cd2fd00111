# What the merge joins share. A Join serves one thread, keeps its sides and its sink alive, and needs no GIL. The row's
# cells borrow from the sides' decoders, until those next decode.

from libc.stdint cimport uint8_t, uint64_t

from mrcore._native.base.bits cimport bytes_equal, first_bytes, load64
from mrcore._native.base.memory cimport Buffer
from mrcore._native.keys.key_encoding cimport TAG_NONE, skip_field
from mrcore._native.rows.sides cimport Side, Sides
from mrcore._native.rows.sinks cimport Sink
from mrcore._native.values.cells cimport NOTHING, Cell, copy_cell


cdef class Join:
    cdef Sides sides
    cdef Side left, right
    cdef Sink sink
    cdef bint keeps_matched, keeps_left, keeps_right  # The last two are about rows that have no match.
    cdef bint in_left, in_right  # That side's rows of the current key are still to be written.
    cdef Buffer storage
    cdef Cell* row
    cdef Cell* right_cells  # This is where they are in the row.
    cdef size_t key_width, width
    cdef readonly uint64_t rows_out

    cdef int begin_key(self) except -1 nogil
    cdef bint write_left(self, Buffer out) except -1 nogil

    cdef inline bint next_key(self) except -1 nogil
    cdef inline bint take_left(self) except -1 nogil
    cdef inline bint write_right(self, Buffer out) except -1 nogil
    cdef inline int take(self, Side side, Cell* values) except -1 nogil
    cdef inline int write(self, Buffer out) except -1 nogil


cdef inline void copy_cells(Cell* to, const Cell* cells, size_t count) noexcept nogil:
    cdef size_t i
    for i in range(count):
        copy_cell(to + i, cells + i)


cdef inline void clear(Cell* cells, size_t count) noexcept nogil:
    cdef size_t i
    for i in range(count):
        cells[i].kind = NOTHING


cdef inline bint has_none(const uint8_t* field, const uint8_t* end) noexcept nogil:
    """Looks through some fields of a key, which may descend."""
    cdef uint64_t tags = bytes_equal(load64(field), TAG_NONE) | bytes_equal(load64(field), TAG_NONE ^ 0xFF)
    if end - field <= 8 and not tags & first_bytes(end - field):
        return False
    while field < end:
        if field[0] == TAG_NONE or field[0] == TAG_NONE ^ 0xFF:
            return True
        field = skip_field(field, end)
    return False
