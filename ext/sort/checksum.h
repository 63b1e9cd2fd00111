/* A block's checksum. Each step is a bijection of its accumulator, so damage within one word is always seen. */
#ifndef MR_CHECKSUM_H
#define MR_CHECKSUM_H
#include "base/bits.h"

MR_INLINE uint64_t mr_stir(uint64_t lane, uint64_t word) {
    lane = (lane ^ word) * MR_GOLDEN;
    return lane << 29 | lane >> 35;
}

static inline uint64_t mr_checksum(const uint8_t *p, size_t size) {
    /* The size is stirred first. A block starts with its size too, and a change to that must not cancel out. */
    uint64_t a = mr_stir(0, size), b = 1, c = 2, d = 3, e = 4, f = 5;
    for (; size >= 48; p += 48, size -= 48) {
        a = mr_stir(a, mr_load64(p));
        b = mr_stir(b, mr_load64(p + 8));
        c = mr_stir(c, mr_load64(p + 16));
        d = mr_stir(d, mr_load64(p + 24));
        e = mr_stir(e, mr_load64(p + 32));
        f = mr_stir(f, mr_load64(p + 40));
    }
    for (size_t at = 0; at < size; at += 8) a = mr_stir(a, mr_load64(p + at) & mr_first_bytes(size - at));
    return mr_stir(mr_stir(mr_stir(mr_stir(mr_stir(mr_stir(0, a), b), c), d), e), f);
}
#endif
