/* Finding a byte value among 64 bytes. The result has one bit for each byte. */
#ifndef MR_MARKS_H
#define MR_MARKS_H
#include "base/bits.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

MR_INLINE uint64_t mr_high_bits(uint64_t word) { return (word & MR_HIGHS) * 0x0002040810204081ULL >> 56; }

static uint64_t mr_marks_portable(const uint8_t *p, uint64_t pattern) {
    uint64_t marks = 0;
    for (int at = 0; at < 64; at += 8) {
        uint64_t word = mr_load64(p + at) ^ pattern;
        marks |= mr_high_bits(~(((word & ~MR_HIGHS) + ~MR_HIGHS) | word)) << at;
    }
    return marks;
}

/* `pattern` must hold the wanted value in each of its eight bytes. */
MR_INLINE uint64_t mr_marks_of(const uint8_t *p, uint64_t pattern, int uses_vectors) {
#ifdef __SSE2__
    if (mr_likely(uses_vectors)) {
        uint64_t marks = 0;
        for (int at = 0; at < 64; at += 16) {
            __m128i same = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)(p + at)), _mm_set1_epi64x(pattern));
            marks |= (uint64_t)(uint32_t)_mm_movemask_epi8(same) << at;
        }
        return marks;
    }
#endif
    return mr_marks_portable(p, pattern);
}
#endif
