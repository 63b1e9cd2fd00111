/* Finds the delimiters and line ends of delimited text, 64 bytes at a time, leaving out those that are quoted or
   escaped. Quoted stretches come from a running XOR of the quote bits. That is right only while every quote opens,
   closes or doubles, so the search stops at any other, and at a lone CR. */
#ifndef MR_SEPARATORS_H
#define MR_SEPARATORS_H
#include "bits.h"

#define MR_WINDOW (32 << 10) /* the most that one search takes */

typedef struct { uint8_t delimiter, quote, escape; } mr_marks; /* quote and escape are 0 if there is none */

typedef struct {
    size_t count, line_ends;
    int irregular; /* the search stopped early */
    int plain;     /* no byte is odd */
} mr_found;

/* Room for size + 64 offsets, and for a bit for each of size + 64 bytes. An odd byte is one that is not ASCII, an
   escape, or a doubled quote. */
typedef struct { uint16_t *offsets; uint64_t *odd; } mr_index;

typedef struct { uint64_t delimiters, line_feeds, returns, quotes, escapes, non_ascii; } mr_block;

/* Each is what the block before leaves to bit 0 of the next, but `quoted` fills its word. */
typedef struct { uint64_t escaped, quoted, may_open, after_close, after_return; } mr_carry;

/* Which bytes are escaped: subtraction carries along each run of escapes, and so finds those of odd length. */
MR_INLINE uint64_t mr_escaped(uint64_t escapes, uint64_t *carry) {
    const uint64_t odd = 0xAAAAAAAAAAAAAAAAULL;
    uint64_t starts = escapes & ~*carry, runs = ((starts << 1 | odd) - starts) ^ odd;
    uint64_t escaped = runs ^ (escapes | *carry);
    *carry = (runs & escapes) >> 63;
    return escaped;
}

typedef struct {
    mr_block (*classify)(const uint8_t *, mr_marks);
    uint64_t (*running_xor)(uint64_t);
    void (*write_offsets)(uint16_t *, uint64_t, size_t);
} mr_kernel;

/* The loop that all kernels share. The kernel and both flags are constants where this is inlined. */
MR_INLINE mr_found mr_search_with(const uint8_t *text, size_t size, mr_marks marks, mr_index index, mr_kernel kernel,
                                  int has_escape, int has_quote) {
    mr_found found = {0};
    mr_carry carry = {.may_open = 1};
    uint64_t any_odd = 0, all_ends[MR_WINDOW / 64];
    size_t blocks = 0;
    for (size_t at = 0; at < size; at += 64) {
        __builtin_prefetch(text + at + 512);
        mr_block block = kernel.classify(text + at, marks);
        uint64_t quotes = has_quote ? block.quotes : 0, escapes = has_escape ? block.escapes : 0;
        uint64_t ends = block.delimiters | block.line_feeds, odd = block.non_ascii | escapes, irregular = 0;
        if (has_escape || (quotes | block.returns | carry.quoted | carry.after_close | carry.after_return)) {
            uint64_t escaped = has_escape ? mr_escaped(escapes, &carry.escaped) : 0;
            quotes &= ~escaped;
            uint64_t quoted = has_quote ? kernel.running_xor(quotes) ^ carry.quoted : 0;
            uint64_t opening = quotes & quoted, closing = quotes & ~quoted, returns = block.returns & ~quoted;
            ends &= ~(escaped | quoted);
            uint64_t after_close = closing << 1 | carry.after_close;
            irregular = (opening & ~(ends << 1 | carry.may_open | after_close))
                | (after_close & ~(ends | returns | quotes))
                | ((returns << 1 | carry.after_return) & ~block.line_feeds) | (returns & escaped);
            odd |= after_close & quotes;
            carry.quoted = (int64_t)quoted >> 63;
            carry.after_close = closing >> 63;
            carry.after_return = returns >> 63;
        }
        carry.may_open = ends >> 63;
        if (mr_unlikely(irregular || size - at < 64)) {
            uint64_t inside = size - at < 64 ? (1ULL << (size - at)) - 1 : ~0ULL;
            irregular &= inside;
            ends &= inside & ((irregular & -irregular) - 1);
            if (irregular) found.irregular = 1, size = 0;
        }
        any_odd |= index.odd[blocks] = odd;
        all_ends[blocks++] = ends;
        found.line_ends += __builtin_popcountll(ends & block.line_feeds);
    }
    /* A loop of its own, so that a mispredicted count does not wait for all of the above. */
    for (size_t block = 0; block < blocks; block++) {
        kernel.write_offsets(index.offsets + found.count, all_ends[block], 64 * block);
        found.count += __builtin_popcountll(all_ends[block]);
    }
    found.plain = !any_odd;
    return found;
}

MR_INLINE mr_found mr_search(const uint8_t *text, size_t size, mr_marks marks, mr_index index, mr_kernel kernel) {
    if (marks.escape && marks.quote) return mr_search_with(text, size, marks, index, kernel, 1, 1);
    if (marks.escape) return mr_search_with(text, size, marks, index, kernel, 1, 0);
    if (marks.quote) return mr_search_with(text, size, marks, index, kernel, 0, 1);
    return mr_search_with(text, size, marks, index, kernel, 0, 0);
}

/* Portable: eight bytes at a time in a general register. */

MR_INLINE uint64_t mr_high_bits(uint64_t word) { return (word & MR_HIGHS) * 0x0002040810204081ULL >> 56; }

MR_INLINE uint64_t mr_match_word(uint64_t word, uint8_t byte) {
    word ^= MR_ONES * byte;
    return mr_high_bits(~(((word & ~MR_HIGHS) + ~MR_HIGHS) | word));
}

MR_INLINE mr_block mr_classify_portable(const uint8_t *p, mr_marks marks) {
    mr_block block = {0};
    for (int at = 0; at < 64; at += 8) {
        uint64_t word = mr_load64(p + at);
        block.delimiters |= mr_match_word(word, marks.delimiter) << at;
        block.line_feeds |= mr_match_word(word, '\n') << at;
        block.returns |= mr_match_word(word, '\r') << at;
        block.quotes |= mr_match_word(word, marks.quote) << at;
        block.escapes |= mr_match_word(word, marks.escape) << at;
        block.non_ascii |= mr_high_bits(word) << at;
    }
    return block;
}

MR_INLINE uint64_t mr_running_xor_portable(uint64_t bits) {
    for (int shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
    return bits;
}

/* Eight at a time whether or not there are that many, which is cheaper than guessing the count wrong. */
MR_INLINE void mr_write_offsets_portable(uint16_t *out, uint64_t bits, size_t base) {
    do {
        for (int i = 0; i < 8; i++, bits &= bits - 1) {
            *out++ = base + (bits ? __builtin_ctzll(bits) : 64);
            __asm__("" : "+r"(out)); /* packing the stores into a vector is slower */
        }
    } while (bits);
}

static mr_found mr_find_portable(const uint8_t *text, size_t size, mr_marks marks, mr_index index) {
    const mr_kernel kernel = {mr_classify_portable, mr_running_xor_portable, mr_write_offsets_portable};
    return mr_search(text, size, marks, index, kernel);
}

#ifdef __x86_64__
#include <immintrin.h>
#define MR_AVX2 __attribute__((target("avx2,bmi,bmi2,pclmul,popcnt")))
#define MR_AVX512 __attribute__((target("avx2,bmi,bmi2,pclmul,popcnt,avx512f,avx512bw,avx512vbmi2")))

MR_AVX2 MR_INLINE uint64_t mr_running_xor_clmul(uint64_t bits) {
    return _mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi64_si128(bits), _mm_set1_epi8(-1), 0));
}

MR_AVX2 MR_INLINE uint64_t mr_high_bits_avx2(__m256i low, __m256i high) {
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

MR_AVX2 MR_INLINE uint64_t mr_match_avx2(__m256i low, __m256i high, uint8_t byte) {
    __m256i wanted = _mm256_set1_epi8(byte);
    return mr_high_bits_avx2(_mm256_cmpeq_epi8(low, wanted), _mm256_cmpeq_epi8(high, wanted));
}

MR_AVX2 MR_INLINE mr_block mr_classify_avx2(const uint8_t *p, mr_marks marks) {
    __m256i low = _mm256_loadu_si256((const __m256i *)p), high = _mm256_loadu_si256((const __m256i *)(p + 32));
    return (mr_block){mr_match_avx2(low, high, marks.delimiter), mr_match_avx2(low, high, '\n'),
                      mr_match_avx2(low, high, '\r'), mr_match_avx2(low, high, marks.quote),
                      mr_match_avx2(low, high, marks.escape),
                      mr_high_bits_avx2(low, high)};
}

/* Four at a time: few enough for long fields, and a loop that is easy to predict for short ones. */
MR_AVX2 MR_INLINE void mr_write_offsets_bmi(uint16_t *out, uint64_t bits, size_t base) {
    do {
        for (int i = 0; i < 4; i++, bits = _blsr_u64(bits)) {
            out[i] = base + _tzcnt_u64(bits);
            __asm__("" : "+r"(out));
        }
        out += 4;
    } while (bits);
}

MR_AVX2 static mr_found mr_find_avx2(const uint8_t *text, size_t size, mr_marks marks, mr_index index) {
    const mr_kernel kernel = {mr_classify_avx2, mr_running_xor_clmul, mr_write_offsets_bmi};
    return mr_search(text, size, marks, index, kernel);
}

MR_AVX512 MR_INLINE uint64_t mr_match_avx512(__m512i bytes, uint8_t byte) {
    return _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(byte));
}

MR_AVX512 MR_INLINE mr_block mr_classify_avx512(const uint8_t *p, mr_marks marks) {
    __m512i bytes = _mm512_loadu_si512(p);
    return (mr_block){mr_match_avx512(bytes, marks.delimiter), mr_match_avx512(bytes, '\n'),
                      mr_match_avx512(bytes, '\r'), mr_match_avx512(bytes, marks.quote),
                      mr_match_avx512(bytes, marks.escape), _mm512_movepi8_mask(bytes)};
}

MR_AVX512 MR_INLINE void mr_write_offsets_avx512(uint16_t *out, uint64_t bits, size_t base) {
    const uint64_t count = 0x0706050403020100ULL, step = MR_ONES * 8;
    __m512i places = _mm512_setr_epi64(count, count + step, count + 2 * step, count + 3 * step, count + 4 * step,
                                       count + 5 * step, count + 6 * step, count + 7 * step);
    /* Merging into `places` and not into zeros avoids a false dependency on Zen 4. */
    __m512i packed = _mm512_mask_compress_epi8(places, bits, places);
    __m256i bases = _mm256_set1_epi16(base);
    _mm256_storeu_si256((__m256i *)out, _mm256_add_epi16(bases, _mm256_cvtepu8_epi16(_mm512_castsi512_si128(packed))));
    if (__builtin_popcountll(bits) > 16) {
        __m512i wide = _mm512_set1_epi16(base);
        _mm512_storeu_si512(out, _mm512_add_epi16(wide, _mm512_cvtepu8_epi16(_mm512_castsi512_si256(packed))));
        __m256i upper = _mm512_extracti64x4_epi64(packed, 1);
        _mm512_storeu_si512(out + 32, _mm512_add_epi16(wide, _mm512_cvtepu8_epi16(upper)));
    }
}

MR_AVX512 static mr_found mr_find_avx512(const uint8_t *text, size_t size, mr_marks marks, mr_index index) {
    const mr_kernel kernel = {mr_classify_avx512, mr_running_xor_clmul, mr_write_offsets_avx512};
    return mr_search(text, size, marks, index, kernel);
}
#else
#define mr_find_avx2 mr_find_portable
#define mr_find_avx512 mr_find_portable
#endif
#endif
