"""Packing numbers and times."""

from libc.string cimport memcpy

from mrcore._native.base.bits cimport unlikely
from mrcore._native.values.cells cimport BOOL, DATE, DECIMAL, FLOAT, ZONED, Kind, is_exact, set_time
from mrcore._native.values.spelled_floats cimport is_spelled, set_spelling, spelling_of


cdef uint8_t* put_fixed_size(uint8_t* tag, const Cell* cell) noexcept nogil:
    cdef uint8_t* p = tag + 1
    tag[0] = cell.kind
    if cell.kind == BOOL:
        p[0] = <uint8_t>cell.number
        p += 1
    elif cell.kind == DECIMAL and cell.number == <int64_t>cell.number:
        tag[0], p[0] = SMALL_DECIMAL, cell.scale
        p = put_signed(p + 1, <int64_t>cell.number)
    elif is_exact(cell):
        p[0] = cell.scale
        memcpy(p + 1, &cell.number, 16)
        p += 17
    elif unlikely(is_spelled(cell)):
        tag[0] = SPELLED_FLOAT
        memcpy(p, &cell.real, 8)
        p = put_varint(p + 8, cell.scale)
        copy(p, spelling_of(cell), cell.scale)
        p += cell.scale
    elif cell.kind == FLOAT:
        memcpy(p, &cell.number, 16)
        tag[0] = PARTIAL_SUM if cell.residue else <int>FLOAT
        p += 16 if cell.residue else 8
    else:
        p = put_signed(p, cell.ticks)
        if cell.kind != DATE:
            p = put_signed(p, cell.scale)
        if cell.kind == ZONED:
            p = put_signed(p, cell.zone)
    return p


cdef const uint8_t* unpack_fixed_size(const uint8_t* p, Cell* cell) noexcept nogil:
    cdef int tag = p[0], scale
    cdef int64_t value
    cdef uint64_t size
    p += 1
    if tag == SMALL_DECIMAL:
        scale, p = p[0], get_signed(p + 1, &value)
        set_exact(cell, DECIMAL, value, scale)
    elif tag == BOOL:
        set_exact(cell, BOOL, p[0], 0)
        p += 1
    elif tag == INTEGER or tag == DECIMAL:
        cell.kind, cell.scale = tag, p[0]
        memcpy(&cell.number, p + 1, 16)
        p += 17
    elif tag == SPELLED_FLOAT:
        cell.kind = FLOAT
        memcpy(&cell.real, p, 8)
        p = get_varint(p + 8, &size)
        set_spelling(cell, p, size)
        p += size
    elif tag == PARTIAL_SUM:
        cell.kind = FLOAT
        memcpy(&cell.number, p, 16)
        p += 16
    else:
        p = get_signed(p, &value)
        set_time(cell, <Kind>tag, value, 0)
        if tag != DATE:
            p = get_signed(p, &value)
            cell.scale = value
        if tag == ZONED:
            p = get_signed(p, &cell.zone)
    return p
