/* Finding a byte value among 64 bytes. The result has one bit for each byte. */
#ifndef MR_MARKS_H
#define MR_MARKS_H
#include "base/bits.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#ifdef __aarch64__
#include <arm_neon.h>

/* NEON cannot take one bit from each byte. So each byte, which must be 00 or FF, keeps its own bit, and is added up. */
MR_INLINE uint64_t mr_bits_neon(uint8x16_t a, uint8x16_t b, uint8x16_t c, uint8x16_t d) {
    uint8x16_t bits = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201ULL));
    uint8x16_t sums = vpaddq_u8(vpaddq_u8(a & bits, b & bits), vpaddq_u8(c & bits, d & bits));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

MR_INLINE uint64_t mr_match_neon(const uint8_t *p, uint8_t byte) {
    uint8x16_t wanted = vdupq_n_u8(byte);
    return mr_bits_neon(vceqq_u8(vld1q_u8(p), wanted), vceqq_u8(vld1q_u8(p + 16), wanted),
                        vceqq_u8(vld1q_u8(p + 32), wanted), vceqq_u8(vld1q_u8(p + 48), wanted));
}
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
#elif defined(__aarch64__)
    if (mr_likely(uses_vectors)) return mr_match_neon(p, pattern);
#endif
    return mr_marks_portable(p, pattern);
}
#endif
