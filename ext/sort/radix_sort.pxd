# The stable sort of one run's records. It needs no GIL. The caller owns all the memory, and only entries are moved.

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from mrcore._native.base.bits cimport first_bytes, load64, swap64
from mrcore._native.base.memory cimport Buffer

cdef enum:
    PREFIX_BYTES = 7

cdef struct SortEntry:
    uint64_t prefix  # `key_prefix` computes this.
    uint32_t offset  # The key lies this far from the start of the records.
    uint32_t key_size


cdef inline uint64_t key_prefix(const uint8_t* rest, size_t size) noexcept nogil:
    """Returns seven key bytes followed by min(size, 8), so that a key sorts before any that it is the start of."""
    size = min(size, <size_t>PREFIX_BYTES + 1)
    return (swap64(load64(rest) & first_bytes(size)) & ~<uint64_t>0xFF) | size


# Sorts `entries`. All keys must share their first `depth` bytes, and each prefix must be that of the bytes after them.
# `scratch` must have room for `count` entries. `pending` is working space.
cdef int sort_entries(
    const uint8_t* records, SortEntry* entries, SortEntry* scratch, size_t count, size_t depth, Buffer pending
) except -1 nogil
