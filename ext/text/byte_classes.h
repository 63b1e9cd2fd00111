/* Finding the special bytes of delimited text. Each class gets a word per 64-byte block, with a bit per byte. */
#ifndef MR_BYTE_CLASSES_H
#define MR_BYTE_CLASSES_H
#include "base/marks.h"

#define MR_STRIP 64 /* One call takes at most this many blocks, since one word must have a bit for each. */

typedef struct { uint8_t delimiter, quote, escape; } mr_marks; /* An unused quote or escape is 0. */

/* The arrays must not overlap. `ends` has the delimiters and the line feeds. */
typedef struct { uint64_t *ends, *line_feeds, *returns, *quotes, *escapes, *beyond_ascii; } mr_classes;

/* Makes a comparison for each class. The two functions are constants where this is inlined. */
MR_INLINE void mr_classify_with(const uint8_t *restrict text, size_t blocks, mr_marks marks, mr_classes classes,
                                uint64_t (*match)(const uint8_t *, uint8_t),
                                uint64_t (*beyond_ascii)(const uint8_t *)) {
    for (size_t i = 0; i < blocks; i++, text += 64) {
        __builtin_prefetch(text + 512);
        classes.ends[i] = match(text, marks.delimiter);
        classes.line_feeds[i] = match(text, '\n');
        classes.returns[i] = match(text, '\r');
        if (marks.quote) classes.quotes[i] = match(text, marks.quote);
        if (marks.escape) classes.escapes[i] = match(text, marks.escape);
        classes.beyond_ascii[i] = beyond_ascii(text);
    }
    for (size_t i = 0; i < blocks; i++) classes.ends[i] |= classes.line_feeds[i];
}

/* The portable kernel takes eight bytes at a time in a general register. */

MR_INLINE uint64_t mr_match_portable(const uint8_t *p, uint8_t byte) { return mr_marks_portable(p, MR_ONES * byte); }

MR_INLINE uint64_t mr_beyond_ascii_portable(const uint8_t *p) {
    uint64_t bits = 0;
    for (int at = 0; at < 64; at += 8) bits |= mr_high_bits(mr_load64(p + at)) << at;
    return bits;
}

MR_INLINE void mr_classify_portable(const uint8_t *text, size_t blocks, mr_marks marks, mr_classes classes) {
    mr_classify_with(text, blocks, marks, classes, mr_match_portable, mr_beyond_ascii_portable);
}

#ifdef __aarch64__
MR_INLINE uint64_t mr_beyond_ascii_neon(const uint8_t *p) {
    const int8_t *bytes = (const int8_t *)p;
    return mr_bits_neon(vcltzq_s8(vld1q_s8(bytes)), vcltzq_s8(vld1q_s8(bytes + 16)), vcltzq_s8(vld1q_s8(bytes + 32)),
                        vcltzq_s8(vld1q_s8(bytes + 48)));
}

MR_INLINE void mr_classify_neon(const uint8_t *text, size_t blocks, mr_marks marks, mr_classes classes) {
    mr_classify_with(text, blocks, marks, classes, mr_match_neon, mr_beyond_ascii_neon);
}
#endif

#ifdef __x86_64__
#include <immintrin.h>
#define MR_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define MR_AVX512 __attribute__((target("avx2,bmi,bmi2,popcnt,avx512f,avx512bw,avx512vbmi2,avx512vpopcntdq")))

MR_AVX2 MR_INLINE uint64_t mr_high_bits_avx2(__m256i low, __m256i high) {
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

MR_AVX2 MR_INLINE uint64_t mr_match_avx2(const uint8_t *p, uint8_t byte) {
    __m256i low = _mm256_loadu_si256((const __m256i *)p), high = _mm256_loadu_si256((const __m256i *)(p + 32));
    __m256i wanted = _mm256_set1_epi8(byte);
    return mr_high_bits_avx2(_mm256_cmpeq_epi8(low, wanted), _mm256_cmpeq_epi8(high, wanted));
}

MR_AVX2 MR_INLINE uint64_t mr_beyond_ascii_avx2(const uint8_t *p) {
    return mr_high_bits_avx2(_mm256_loadu_si256((const __m256i *)p), _mm256_loadu_si256((const __m256i *)(p + 32)));
}

/* Returns a set of ASCII bytes as a table indexed by their low four bits, which must therefore differ. */
MR_AVX2 MR_INLINE __m256i mr_set_of(uint8_t first, uint8_t second, uint8_t third) {
    const uint8_t members[] = {first, second, third};
    const mr_bytes places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    mr_bytes table = ~places;
    for (int i = 0; i < 3; i++) {
        mr_bytes here = (mr_bytes)(places == (uint8_t)(members[i] % 16));
        table = (table & ~here) | (members[i] & here);
    }
    return _mm256_broadcastsi128_si256((__m128i)table);
}

MR_INLINE int mr_clash(uint8_t one, uint8_t other) { return one != other && one % 16 == other % 16; }

MR_INLINE int mr_is_set(uint8_t first, uint8_t second, uint8_t third) {
    return !(mr_clash(first, second) | mr_clash(first, third) | mr_clash(second, third));
}

MR_AVX2 MR_INLINE __m256i mr_in_set(__m256i bytes, __m256i set) {
    return _mm256_cmpeq_epi8(_mm256_shuffle_epi8(set, bytes), bytes);
}

/* Taking bits out of a vector is the slow part, so the six classes are told apart by three sets:
       a: delimiter, LF, CR      b: quote, LF, escape      c: beyond ASCII, CR, escape
   With no quote or escape that saves nothing. */
MR_AVX2 MR_INLINE void mr_classify_avx2(const uint8_t *text, size_t blocks, mr_marks marks, mr_classes classes) {
    uint8_t quote = marks.quote ?: '\n', escape = marks.escape ?: '\n';
    if (!(marks.quote | marks.escape) || !mr_is_set(marks.delimiter, '\n', '\r') || !mr_is_set(quote, '\n', escape) ||
        mr_clash('\r', escape)) {
        mr_classify_with(text, blocks, marks, classes, mr_match_avx2, mr_beyond_ascii_avx2);
        return;
    }
    __m256i set_a = mr_set_of(marks.delimiter, '\n', '\r'), set_b = mr_set_of(quote, '\n', escape);
    __m256i set_c = mr_set_of('\r', '\r', marks.escape ?: '\r');
    union { uint32_t halves[2 * MR_STRIP]; uint64_t words[MR_STRIP]; } a, b, c;
    for (size_t i = 0; i < blocks; i++) {
        __builtin_prefetch(text + 64 * i + 512);
        for (size_t side = 0; side < 2; side++) {
            size_t half = 2 * i + side;
            __m256i bytes = _mm256_loadu_si256((const __m256i *)(text + 32 * half));
            a.halves[half] = _mm256_movemask_epi8(mr_in_set(bytes, set_a));
            b.halves[half] = _mm256_movemask_epi8(mr_in_set(bytes, set_b));
            c.halves[half] = _mm256_movemask_epi8(mr_in_set(bytes, set_c) | bytes);
            __asm__("" : "+m"(a), "+m"(b), "+m"(c)); /* Joining the halves before storing them is slower. */
        }
    }
#pragma GCC ivdep
    for (size_t i = 0; i < blocks; i++) {
        uint64_t in_a = a.words[i], in_b = b.words[i], in_c = c.words[i];
        classes.ends[i] = in_a & ~in_c;
        classes.line_feeds[i] = in_a & in_b;
        classes.returns[i] = in_a & in_c;
        classes.quotes[i] = in_b & ~(in_a | in_c);
        classes.escapes[i] = in_b & in_c;
        classes.beyond_ascii[i] = in_c & ~(in_a | in_b);
    }
}

MR_AVX512 MR_INLINE uint64_t mr_match_avx512(const uint8_t *p, uint8_t byte) {
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(p), _mm512_set1_epi8(byte));
}

MR_AVX512 MR_INLINE uint64_t mr_beyond_ascii_avx512(const uint8_t *p) {
    return _mm512_movepi8_mask(_mm512_loadu_si512(p));
}

MR_AVX512 MR_INLINE void mr_classify_avx512(const uint8_t *text, size_t blocks, mr_marks marks, mr_classes classes) {
    mr_classify_with(text, blocks, marks, classes, mr_match_avx512, mr_beyond_ascii_avx512);
}
#endif
#endif
