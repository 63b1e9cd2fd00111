# Cells as the bytes of a record's value. Each is a tag byte followed by what that kind needs.
#
# Nothing here needs the GIL. An unpacked cell borrows from the packed bytes, which obey the padding rule (bits.pxd).

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from mrcore._native.base.bits cimport (
    copy,
    get_varint,
    leading_zeros,
    likely,
    load32,
    load64,
    put_varint,
    store32,
    store64,
    trailing_zeros,
    unlikely,
    zero_bytes,
)
from mrcore._native.base.memory cimport Buffer, room
from mrcore._native.values.cells cimport BYTES, FLOAT, INTEGER, NOTHING, OBJECT, TEXT, Cell, has_bytes, set_exact
from mrcore._native.values.spelled_floats cimport borrowed_size, borrows

cdef enum:
    # A tag is a Kind or one of these.
    SMALL_INTEGER = 16  # A zigzag varint follows.
    SMALL_DECIMAL = 17  # One byte of scale follows, then a zigzag varint.
    PARTIAL_SUM = 18  # A FLOAT follows, then its residue.
    SAME_AS_KEY = 19  # Nothing follows, because the cell is in the record's key.
    SPELLED_FLOAT = 20  # A FLOAT follows, then the size of its text as a varint, and the text.
    NONES = 21  # A varint follows, and this stands for so many cells. Only the last three functions here know it.

    LONGEST_FIXED = 32  # A packed cell takes at most this much beside the bytes that it borrows.

cdef uint8_t* put_fixed_size(uint8_t* tag, const Cell* cell) noexcept nogil
cdef const uint8_t* unpack_fixed_size(const uint8_t* p, Cell* cell) noexcept nogil


cdef inline uint8_t* put_signed(uint8_t* p, int64_t value) noexcept nogil:
    """A column's numbers vary in size, so those of up to four bytes take no branch that could be mispredicted."""
    cdef uint64_t zigzag = <uint64_t>value << 1 ^ <uint64_t>(value >> 63)
    if zigzag >> 28:
        return put_varint(p, zigzag)
    cdef size_t more = (63 - leading_zeros(zigzag | 1)) * 37 >> 8  # This divides by 7.
    zigzag = zigzag & 0x3FFF | (zigzag & 0xFFFC000) << 2
    store32(p, zigzag & 0x7F007F | (zigzag & 0x3F803F80) << 1 | 0x808080 >> 24 - 8 * more)
    return p + 1 + more


cdef inline const uint8_t* get_signed(const uint8_t* p, int64_t* value) noexcept nogil:
    cdef uint32_t word = load32(p), ends = ~word & 0x80808080U
    cdef uint64_t zigzag
    if ends:
        word &= ends ^ ends - 1
        word = word & 0x7F007F | (word & 0x7F007F00) >> 1
        zigzag, p = word & 0x3FFF | word >> 16 << 14, p + 1 + (trailing_zeros(ends) >> 3)
    else:
        p = get_varint(p, &zigzag)
    value[0] = <int64_t>(zigzag >> 1 ^ -(zigzag & 1))
    return p


cdef inline size_t packed_bound(const Cell* cell) noexcept nogil:
    return LONGEST_FIXED + (borrowed_size(cell) if borrows(cell) else 0)


cdef inline uint8_t* put_cell(uint8_t* p, const Cell* cell) noexcept nogil:
    """Packs a cell where there is room for its `packed_bound`, and returns the address after it."""
    cdef int kind = cell.kind
    cdef int64_t low = cell.ticks, high = cell.zone
    if has_bytes(cell):
        p[0] = kind
        p = put_varint(p + 1, high)
        copy(p, <const uint8_t*>low, high)
        return p + high
    if kind == INTEGER and likely(high == low >> 63):
        p[0] = SMALL_INTEGER
        return put_signed(p + 1, low)
    if kind == FLOAT and likely(not high):
        p[0] = FLOAT
        store64(p + 1, low)
        return p + 9
    if kind == NOTHING:
        p[0] = NOTHING
        return p + 1
    return put_fixed_size(p, cell)


cdef inline int pack_cell(Buffer out, const Cell* cell) except -1 nogil:
    cdef uint8_t* end = put_cell(room(out, packed_bound(cell)), cell)
    out.size = end - out.data
    return 0


cdef inline const uint8_t* unpack_cell(const uint8_t* p, Cell* cell) noexcept nogil:
    """Unpacks the cell at `p` and returns the address after it."""
    cdef uint64_t size
    cdef int64_t number
    cdef int tag = p[0]
    if tag == TEXT or tag == BYTES or tag == OBJECT:
        p = get_varint(p + 1, &size)
        cell.kind, cell.data, cell.size = tag, p, size
        return p + size
    if tag == SMALL_INTEGER:
        p = get_signed(p + 1, &number)
        set_exact(cell, INTEGER, number, 0)
        return p
    if tag == FLOAT:
        cell.kind, cell.ticks, cell.zone = FLOAT, load64(p + 1), 0
        return p + 9
    if tag == NOTHING:
        cell.kind = NOTHING
        return p + 1
    return unpack_fixed_size(p, cell)


cdef inline int pack_nones(Buffer out, size_t count) except -1 nogil:
    cdef uint8_t* p = room(out, 11)
    p[0] = NONES if count > 1 else <int>NOTHING
    out.size = (put_varint(p + 1, count) if count > 1 else p + count) - out.data
    return 0


cdef inline size_t pass_nones(const uint8_t** p, const uint8_t* end) noexcept nogil:
    """Moves past the packed Nones that start at `p`, and counts them. One by itself is a zero byte."""
    cdef const uint8_t* start = p[0]
    cdef uint64_t count
    if start[0] == NONES:
        p[0] = get_varint(start + 1, &count)
        return count
    while p[0] < end and not load64(p[0]):
        p[0] += 8
    if p[0] < end:
        p[0] += zero_bytes(load64(p[0]))
    p[0] = min(p[0], end)
    return p[0] - start


cdef inline Py_ssize_t unpack_row(const uint8_t* p, const uint8_t* end, Buffer cells, size_t kept) except -1 nogil:
    """Puts a row in `cells` after the first `kept` of those, and returns its width."""
    cdef size_t count = kept, most = cells.capacity // sizeof(Cell), nones
    cdef Cell* first = <Cell*>cells.data
    while p < end:
        if likely(count < most and p[0] != NONES):
            p, count = unpack_cell(p, first + count), count + 1
            continue
        nones, cells.size = pass_nones(&p, end), count * sizeof(Cell)
        memset(room(cells, (nones + 1) * sizeof(Cell)), 0, nones * sizeof(Cell))
        first, most, count = <Cell*>cells.data, cells.capacity // sizeof(Cell), count + nones
    return count - kept
