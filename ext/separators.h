/* Finds the delimiters and line ends of delimited text, 64 bytes at a time, leaving out those that are quoted or
   escaped. Quoted stretches come from a running XOR of the quote bits. That is right only while every quote opens,
   closes or doubles, so the search stops at any other, and at a lone CR. */
#ifndef MR_SEPARATORS_H
#define MR_SEPARATORS_H
#include "bits.h"

#define MR_WINDOW (32 << 10) /* the most that one search takes */
#define MR_STRIP 64          /* blocks */

typedef struct { uint8_t delimiter, quote, escape; } mr_marks; /* quote and escape are 0 if there is none */

typedef struct {
    size_t count, line_ends;
    int irregular; /* the search stopped early */
    int plain;     /* no byte is odd */
    int has_quotes, has_returns; /* or may have */
} mr_found;

/* Room for size + 64 offsets, and for a bit for each of size + 64 bytes. An odd byte is one that is not ASCII, an
   escape, or a doubled quote. If any are `wanted`, only those of each whole row's `fields` offsets need be right. */
typedef struct {
    uint16_t *offsets;
    uint64_t *odd;
    const uint32_t *wanted;
    size_t wanted_count, fields;
} mr_index;

/* The first two give a bit for each of a block's 64 bytes. */
typedef struct {
    uint64_t (*match)(const uint8_t *, uint8_t);
    uint64_t (*beyond_ascii)(const uint8_t *);
    void (*write_offsets)(uint16_t *, uint64_t, size_t);
    size_t (*write_wanted)(mr_index, const uint64_t *, size_t); /* may be NULL */
} mr_kernel;

/* Blocks are read a strip at a time. Each step is a loop with no branch, which the compiler runs on several blocks at
   once. Where a block needs the one before, block i is at [i + 1], and [0] is the last of the strip before. */
typedef struct {
    size_t blocks;
    uint64_t quotes[MR_STRIP], escapes[MR_STRIP], escaped[MR_STRIP], quoted[MR_STRIP], irregular[MR_STRIP];
    uint64_t escaping[MR_STRIP + 1], closing[MR_STRIP + 1], returns[MR_STRIP + 1];
    uint64_t in_quotes; /* all ones, if the strip before ended so */
} mr_strip;

MR_INLINE uint64_t mr_any(const uint64_t *words, size_t count) {
    uint64_t any = 0;
    for (size_t i = 0; i < count; i++) any |= words[i];
    return any;
}

/* The bits of block i, each moved to the byte after it. */
MR_INLINE uint64_t mr_after(const uint64_t *words, size_t i) { return words[i + 1] << 1 | words[i] >> 63; }

/* The escapes that are not escaped themselves: subtraction carries along each run, and leaves every other one. */
MR_INLINE uint64_t mr_escaping(uint64_t escapes) {
    const uint64_t odd = 0xAAAAAAAAAAAAAAAAULL;
    return (((escapes << 1 | odd) - escapes) ^ odd) & escapes;
}

/* Whether a block's last byte escapes does not depend on the block before, unless all its bytes are escapes. */
MR_INLINE void mr_drop_escaped(mr_strip *strip, uint64_t *restrict ends, uint64_t *restrict odd, int has_quote) {
    for (size_t i = 0; i < strip->blocks; i++) strip->escaping[i + 1] = mr_escaping(strip->escapes[i]);
    for (size_t i = 0; i < strip->blocks; i++) {
        uint64_t first = strip->escaping[i] >> 63, escaped = mr_escaping(strip->escapes[i] & ~first) << 1 | first;
        strip->escaped[i] = escaped;
        if (has_quote) strip->quotes[i] &= ~escaped;
        ends[i + 1] &= ~escaped;
        odd[i] |= strip->escapes[i];
    }
}

MR_INLINE void mr_drop_quoted(mr_strip *strip, uint64_t *restrict ends) {
    for (size_t i = 0; i < strip->blocks; i++) {
        uint64_t quoted = strip->quotes[i];
        quoted ^= quoted << 1, quoted ^= quoted << 2, quoted ^= quoted << 4;
        quoted ^= quoted << 8, quoted ^= quoted << 16, quoted ^= quoted << 32;
        strip->quoted[i] = quoted;
    }
    uint64_t in_quotes = strip->in_quotes;
    for (size_t i = 0; i < strip->blocks; i++) {
        uint64_t quoted = strip->quoted[i];
        strip->quoted[i] = quoted ^ in_quotes;
        in_quotes ^= (int64_t)quoted >> 63;
    }
    strip->in_quotes = in_quotes;
    for (size_t i = 0; i < strip->blocks; i++) {
        ends[i + 1] &= ~strip->quoted[i];
        strip->returns[i + 1] &= ~strip->quoted[i];
        strip->closing[i + 1] = strip->quotes[i] & ~strip->quoted[i];
    }
}

MR_INLINE uint64_t mr_find_irregular(mr_strip *strip, const uint64_t *ends, const uint64_t *line_feeds,
                                     uint64_t *restrict odd, int has_escape, int has_quote) {
    uint64_t any = 0;
    for (size_t i = 0; i < strip->blocks; i++) {
        uint64_t returns = strip->returns[i + 1], irregular = mr_after(strip->returns, i) & ~line_feeds[i];
        if (has_escape) irregular |= (returns & strip->escaped[i]) | (strip->escapes[i] == ~0ULL);
        if (has_quote) {
            uint64_t quotes = strip->quotes[i], after_close = mr_after(strip->closing, i);
            irregular |= quotes & strip->quoted[i] & ~(mr_after(ends, i) | after_close);
            irregular |= after_close & ~(ends[i + 1] | returns | quotes);
            odd[i] |= after_close & quotes;
        }
        any |= strip->irregular[i] = irregular;
    }
    return any;
}

/* Fills the strip's part of `ends`, `line_feeds` and `odd`. Returns how many bytes come before an irregular one. */
MR_INLINE size_t mr_read_strip(const uint8_t *restrict text, mr_strip *strip, uint64_t *restrict ends,
                               uint64_t *restrict line_feeds, uint64_t *restrict odd, mr_found *found, mr_marks marks,
                               mr_kernel kernel, int has_escape, int has_quote) {
    size_t blocks = strip->blocks;
    for (size_t i = 0; i < blocks; i++, text += 64) {
        __builtin_prefetch(text + 512);
        ends[i + 1] = kernel.match(text, marks.delimiter);
        line_feeds[i] = kernel.match(text, '\n');
        strip->returns[i + 1] = kernel.match(text, '\r');
        if (has_quote) strip->quotes[i] = kernel.match(text, marks.quote);
        if (has_escape) strip->escapes[i] = kernel.match(text, marks.escape);
        odd[i] = kernel.beyond_ascii(text);
    }
    for (size_t i = 0; i < blocks; i++) ends[i + 1] |= line_feeds[i];
    int has_returns = mr_any(strip->returns, blocks + 1) != 0;
    found->has_returns |= has_returns;
    int minds_quotes = has_quote && (strip->in_quotes | strip->closing[0] >> 63 | mr_any(strip->quotes, blocks));
    found->has_quotes |= minds_quotes;
    uint64_t any_irregular = 0;
    if (has_escape) mr_drop_escaped(strip, ends, odd, has_quote);
    if (minds_quotes) {
        mr_drop_quoted(strip, ends);
        any_irregular = mr_find_irregular(strip, ends, line_feeds, odd, has_escape, 1);
        strip->closing[0] = strip->closing[blocks];
    } else if (has_escape || has_returns) {
        any_irregular = mr_find_irregular(strip, ends, line_feeds, odd, has_escape, 0);
    }
    if (has_escape) strip->escaping[0] = strip->escaping[blocks];
    strip->returns[0] = strip->returns[blocks];
    if (!any_irregular) return 64 * blocks;
    size_t i = 0;
    while (!strip->irregular[i]) i++;
    return 64 * i + __builtin_ctzll(strip->irregular[i]);
}

/* The search that all kernels share. The kernel and both flags are constants where this is inlined. */
MR_INLINE mr_found mr_search_with(const uint8_t *text, size_t size, mr_marks marks, mr_index index, mr_kernel kernel,
                                  int has_escape, int has_quote) {
    mr_found found = {0};
    mr_strip strip;
    uint64_t ends[MR_WINDOW / 64 + 1], line_feeds[MR_WINDOW / 64];
    size_t regular = 0;
    strip.escaping[0] = strip.closing[0] = strip.returns[0] = strip.in_quotes = 0;
    ends[0] = 1ULL << 63; /* a quote may open the text */
    for (size_t at = 0; regular == 64 * at && regular < size; at += strip.blocks) {
        strip.blocks = size - regular < 64 * MR_STRIP ? (size - regular + 63) / 64 : MR_STRIP;
        regular += mr_read_strip(text + regular, &strip, ends + at, line_feeds + at, index.odd + at, &found, marks,
                                 kernel, has_escape, has_quote);
    }
    found.irregular = regular < size;
    if (found.irregular) size = regular;
    size_t blocks = (size + 63) / 64;
    if (size % 64) ends[blocks] &= (1ULL << size % 64) - 1;
    if (kernel.write_wanted && index.wanted_count) {
        found.count = kernel.write_wanted(index, ends + 1, blocks);
    } else {
        for (size_t i = 0; i < blocks; i++) {
            kernel.write_offsets(index.offsets + found.count, ends[i + 1], 64 * i);
            found.count += __builtin_popcountll(ends[i + 1]);
        }
    }
    for (size_t i = 0; i < blocks; i++) found.line_ends += __builtin_popcountll(ends[i + 1] & line_feeds[i]);
    found.plain = !mr_any(index.odd, blocks);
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

MR_INLINE uint64_t mr_match_portable(const uint8_t *p, uint8_t byte) {
    uint64_t bits = 0;
    for (int at = 0; at < 64; at += 8) {
        uint64_t word = mr_load64(p + at) ^ MR_ONES * byte;
        bits |= mr_high_bits(~(((word & ~MR_HIGHS) + ~MR_HIGHS) | word)) << at;
    }
    return bits;
}

MR_INLINE uint64_t mr_beyond_ascii_portable(const uint8_t *p) {
    uint64_t bits = 0;
    for (int at = 0; at < 64; at += 8) bits |= mr_high_bits(mr_load64(p + at)) << at;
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
    const mr_kernel kernel = {mr_match_portable, mr_beyond_ascii_portable, mr_write_offsets_portable};
    return mr_search(text, size, marks, index, kernel);
}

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

/* For a few fields of wide rows. Each separator is first given only its block's number, which takes no loop over bits;
   pdep then finds the wanted ones within their blocks. Returns the count of all. */
MR_AVX2 MR_INLINE size_t mr_write_wanted_bmi(mr_index index, const uint64_t *ends, size_t blocks) {
    uint16_t before[MR_WINDOW / 64];
    size_t count = 0;
    for (size_t block = 0; block < blocks; block++) {
        size_t after = count + __builtin_popcountll(ends[block]);
        before[block] = count;
        do _mm256_storeu_si256((__m256i *)(index.offsets + count), _mm256_set1_epi16(block));
        while (mr_unlikely((count += 16) < after));
        count = after;
    }
    size_t whole = count - count % index.fields;
    for (size_t i = 0; i < index.wanted_count; i++) {
        for (size_t at = index.wanted[i]; at < whole; at += index.fields) {
            size_t block = index.offsets[at];
            index.offsets[at] = 64 * block + _tzcnt_u64(_pdep_u64(1ULL << (at - before[block]), ends[block]));
        }
    }
    return count;
}

MR_AVX2 static mr_found mr_find_avx2(const uint8_t *text, size_t size, mr_marks marks, mr_index index) {
    const mr_kernel kernel = {mr_match_avx2, mr_beyond_ascii_avx2, mr_write_offsets_bmi, mr_write_wanted_bmi};
    return mr_search(text, size, marks, index, kernel);
}

MR_AVX512 MR_INLINE uint64_t mr_match_avx512(const uint8_t *p, uint8_t byte) {
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(p), _mm512_set1_epi8(byte));
}

MR_AVX512 MR_INLINE uint64_t mr_beyond_ascii_avx512(const uint8_t *p) {
    return _mm512_movepi8_mask(_mm512_loadu_si512(p));
}

MR_AVX512 MR_INLINE void mr_write_offsets_avx512(uint16_t *out, uint64_t bits, size_t base) {
    const uint64_t count = 0x0706050403020100ULL, step = MR_ONES * 8;
    __m512i places = _mm512_setr_epi64(count, count + step, count + 2 * step, count + 3 * step, count + 4 * step,
                                       count + 5 * step, count + 6 * step, count + 7 * step);
    /* Merging into `places` and not into zeros avoids a false dependency on Zen 4. */
    __m512i packed = _mm512_mask_compress_epi8(places, bits, places), bases = _mm512_set1_epi16(base);
    _mm512_storeu_si512(out, _mm512_add_epi16(bases, _mm512_cvtepu8_epi16(_mm512_castsi512_si256(packed))));
    if (mr_unlikely(__builtin_popcountll(bits) > 32)) {
        __m256i upper = _mm512_extracti64x4_epi64(packed, 1);
        _mm512_storeu_si512(out + 32, _mm512_add_epi16(bases, _mm512_cvtepu8_epi16(upper)));
    }
}

MR_AVX512 static mr_found mr_find_avx512(const uint8_t *text, size_t size, mr_marks marks, mr_index index) {
    const mr_kernel kernel = {mr_match_avx512, mr_beyond_ascii_avx512, mr_write_offsets_avx512};
    return mr_search(text, size, marks, index, kernel);
}
#else
#define mr_find_avx2 mr_find_portable
#define mr_find_avx512 mr_find_portable
#endif
#endif
