# How a column's values lie in memory, in Arrow's layouts and a few of NumPy's. A Storage describes data and owns none.
# It never changes, so any number of threads may read it without the GIL.

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t

from mrcore._native.base.bits cimport HIGHS, first_bytes, load32, load64
from mrcore._native.base.utf8 cimport is_utf8
from mrcore._native.values.cells cimport Cell
from mrcore._native.values.zones cimport Zone

cpdef enum Encoding:
    NULLS  # There are no buffers.
    BITS
    SIGNED  # Values are little-endian and take `width` bytes each.
    UNSIGNED
    REAL
    OFFSETS  # Offsets of `width` bytes each point into a buffer of bytes.
    VIEWS
    FIXED  # Each value is exactly `width` bytes.
    PADDED  # Each value is padded with NULs to `width` bytes.
    WIDE  # Each value is 4-byte code points, padded with NULs to `width` bytes.
    OBJECTS  # Values are pointers to Python objects.
    PACKED  # No cell can hold the values, so they travel packed (value_packing.pxd).

cdef enum:
    # A view is: uint32 size | the bytes, if they fit; else their first 4 | uint32 buffer | uint32 offset.
    VIEW_SIZE = 16
    INLINE_BYTES = 12
    NANOSECONDS = 1000000000


@cython.final
cdef class Storage:
    cdef readonly Encoding encoding
    cdef readonly size_t width
    cdef int kind  # The column's cells have this Kind.
    cdef int precision, scale  # These apply to decimals.
    cdef int64_t per_tick  # This many of the column's units make a DATE's day or a TIMESTAMP's second.
    cdef Zone zone
    cdef readonly Storage values  # If this is set, the column holds indices into a dictionary that is stored this way.


cdef inline bint bit_at(const uint8_t* bits, size_t index) noexcept nogil:
    return bits[index >> 3] >> (index & 7) & 1


cdef inline uint64_t unsigned_at(const uint8_t* data, size_t index, size_t width) noexcept nogil:
    if width >= 4:
        return load64(data + 8 * index) if width == 8 else load32(data + 4 * index)
    return data[index] if width == 1 else data[2 * index] | data[2 * index + 1] << 8


cdef inline int64_t signed_at(const uint8_t* data, size_t index, size_t width) noexcept nogil:
    return <int64_t>(unsigned_at(data, index, width) << 64 - 8 * width) >> 64 - 8 * width


cdef inline bint is_valid_text(const Cell* cell) noexcept nogil:
    """Returns True if the text is UTF-8, as Arrow requires. Most text is short and ASCII, which two words show."""
    cdef const uint8_t* p = cell.data
    cdef size_t size = cell.size
    cdef uint64_t bits = 0
    while size > 16:
        bits |= load64(p)
        p, size = p + 8, size - 8
    bits |= load64(p) & first_bytes(size) | load64(p + 8) & first_bytes(max(size, <size_t>8) - 8)
    return not bits & HIGHS or is_utf8(cell.data, cell.size)
