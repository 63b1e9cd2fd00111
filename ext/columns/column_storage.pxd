# How a column's values lie in memory, in Arrow's layouts and a few of NumPy's. Any number of threads may share these.

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t

from mrcore._native.base.bits cimport HIGHS, first_bytes, load64
from mrcore._native.base.utf8 cimport is_utf8
from mrcore._native.values.cells cimport Cell
from mrcore._native.values.zones cimport Zone

cpdef enum Encoding:
    NULLS  # no buffers
    BITS
    SIGNED  # little-endian, `width` bytes each
    UNSIGNED
    REAL
    OFFSETS  # of `width` bytes each, into a buffer of bytes
    VIEWS
    FIXED  # `width` bytes each
    PADDED  # likewise, filled up with NULs
    WIDE  # code points of 4 bytes, filled up to `width` bytes with NULs
    OBJECTS  # pointers to Python objects

cdef enum:
    VIEW_SIZE = 16  # uint32 size | the bytes, if they fit; else their first 4 | uint32 buffer | uint32 offset
    INLINE_BYTES = 12
    NANOSECONDS = 1000000000


@cython.final
cdef class Storage:
    cdef readonly Encoding encoding
    cdef readonly size_t width
    cdef int kind  # of its cells
    cdef int precision, scale  # of a decimal
    cdef int64_t per_tick  # how many of its units make a DATE's day or a TIMESTAMP's second
    cdef Zone zone
    cdef readonly Storage values  # if set, this is the storage of indices into a dictionary of those


cdef inline bint is_valid_text(const Cell* cell) noexcept nogil:
    """Arrow's strings must be UTF-8. Most are short and ASCII, which two words show."""
    cdef const uint8_t* p = cell.data
    cdef size_t size = cell.size
    cdef uint64_t bits = 0
    while size > 16:
        bits |= load64(p)
        p, size = p + 8, size - 8
    bits |= load64(p) & first_bytes(size) | load64(p + 8) & first_bytes(max(size, <size_t>8) - 8)
    return not bits & HIGHS or is_utf8(cell.data, cell.size)
