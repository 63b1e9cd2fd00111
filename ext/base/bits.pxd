# Word-at-a-time primitives. None needs the GIL or owns memory.
#
# The padding rule: these functions read, and `copy` writes, up to PADDING bytes past the end of what they are given.
# Memory from a Buffer or an Arena always allows that. Bytes from anywhere else are first copied into one.

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memmove


cdef extern from "base/bits.h" nogil:
    ctypedef long long int128_t "mr_i128"
    ctypedef unsigned long long uint128_t "mr_u128"

    const size_t PADDING "MR_PADDING"
    const uint64_t ONES "MR_ONES"  # Every byte is 0x01.
    const uint64_t HIGHS "MR_HIGHS"  # Every byte is 0x80.

    bint likely "mr_likely"(bint condition)
    bint unlikely "mr_unlikely"(bint condition)
    void prefetch "__builtin_prefetch"(const void* address)
    # Prefetches to the second-level cache, which can have more misses in flight.
    void prefetch_far "mr_prefetch_far"(const void* address)
    int leading_zeros "__builtin_clzll"(uint64_t nonzero)
    int trailing_zeros "__builtin_ctzll"(uint64_t nonzero)
    int count_bits "__builtin_popcountll"(uint64_t word)
    uint64_t swap64 "__builtin_bswap64"(uint64_t word)
    uint32_t swap32 "__builtin_bswap32"(uint32_t word)
    bint add_overflows "__builtin_add_overflow"(int128_t a, int128_t b, int128_t* total)
    bint multiply_overflows "__builtin_mul_overflow"(int128_t a, int128_t b, int128_t* product)
    # These two leave the low 64 bits of the result, whether it fits or not.
    bint add_wraps "__builtin_add_overflow"(int64_t a, int64_t b, int64_t* total)
    bint multiply_wraps "__builtin_mul_overflow"(int64_t a, int64_t b, int64_t* product)

    # Loads and stores are little-endian and may be unaligned.
    uint64_t load64 "mr_load64"(const uint8_t* p)
    uint32_t load32 "mr_load32"(const uint8_t* p)
    void store64 "mr_store64"(uint8_t* p, uint64_t word)
    void store32 "mr_store32"(uint8_t* p, uint32_t word)
    uint64_t double_bits "mr_double_bits"(double value)
    double bits_double "mr_bits_double"(uint64_t bits)

    # Returns a mask of a word's first `count` bytes. A count of 8 or more selects the whole word.
    uint64_t first_bytes "mr_first_bytes"(size_t count)
    # Counts the zero bytes that a word starts with. The word must not be 0.
    size_t zero_bytes "mr_zero_bytes"(uint64_t word)
    # Both return a word with 0x80 in the first byte that matches and 0 before it. Later bytes may be flagged wrongly.
    uint64_t bytes_below "mr_bytes_below"(uint64_t word, uint8_t limit)
    uint64_t bytes_equal "mr_bytes_equal"(uint64_t word, uint8_t byte)

    void copy "mr_copy"(uint8_t* to, const uint8_t* source, size_t size)
    size_t common_prefix "mr_common_prefix"(const uint8_t* a, const uint8_t* b, size_t limit)
    bint same_bytes "mr_same_bytes"(const uint8_t* a, const uint8_t* b, size_t size)
    int compare_bytes "mr_compare_bytes"(const uint8_t* a, size_t a_size, const uint8_t* b, size_t b_size)

    # The hash decides partitions, so it never changes. docs/keys.md spells it out.
    uint64_t mix "mr_mix"(uint64_t word)
    uint64_t hash_bytes "mr_hash"(const uint8_t* p, size_t size)

    # Varints are LEB128 and take at most 10 bytes. Both functions return the address after the number.
    uint8_t* put_varint "mr_put_varint"(uint8_t* p, uint64_t value)
    const uint8_t* get_varint "mr_get_varint"(const uint8_t* p, uint64_t* value)

    # Returns the value of 1 to 8 ASCII digits, or -1 if any byte is not a digit.
    int64_t eight_digits "mr_eight_digits"(const uint8_t* p, size_t count)


cdef inline uint8_t* put_varint_before(uint8_t* head, uint64_t number, size_t size) noexcept nogil:
    """Fills the byte that was left before `size` bytes, which are moved if that is too little. Returns their end."""
    cdef size_t needed = (70 - leading_zeros(number | 1)) // 7
    if needed > 1:
        memmove(head + needed, head + 1, size)
    return put_varint(head, number) + size
