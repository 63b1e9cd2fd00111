/* Finds the delimiters and line ends of delimited text, 64 bytes at a time, leaving out those that are quoted or
   escaped. Quoted stretches come from a running XOR of the quote bits. That is right only while every quote opens,
   closes or doubles, so the search stops at any other, and at a lone CR. */
#ifndef MR_SEPARATORS_H
#define MR_SEPARATORS_H
#include "text/byte_classes.h"

#define MR_WINDOW (32 << 10) /* One search takes at most this many bytes, so offsets fit 16 bits. */

typedef struct {
    size_t count, line_ends;
    int irregular; /* The search stopped early. */
    int plain;     /* No byte is odd (see mr_index). */
    int has_quotes, has_returns; /* These may be set although there are none. */
    int has_inner_lines;         /* A line feed ends no row. It is set only where there are quotes. */
} mr_found;

/* `offsets` must have room for size + 64 entries, and each of the two bitmaps for size + 64 bits. An odd byte is one
   that is not ASCII, an escape, or a doubled quote. `inner_lines` marks the line feeds that end no row, if
   `has_inner_lines` is set. If any separators are `wanted`, only those of each whole row's `fields` offsets need be
   right. */
typedef struct {
    uint16_t *offsets;
    uint64_t *odd, *inner_lines;
    const uint32_t *wanted;
    size_t wanted_count, fields;
} mr_index;

typedef struct {
    void (*classify)(const uint8_t *, size_t, mr_marks, mr_classes);
    void (*write_offsets)(uint16_t *, uint64_t, size_t);
    size_t (*write_wanted)(mr_index, const uint64_t *, size_t); /* This may be NULL. */
} mr_kernel;

/* Blocks are read a strip at a time. Each step is a loop with no branch, which the compiler runs on several blocks at
   once. Where a block needs the one before, block i is at [i + 1], and [0] is the last of the strip before. */
typedef struct {
    size_t blocks;
    uint64_t quotes[MR_STRIP], escapes[MR_STRIP], escaped[MR_STRIP], quoted[MR_STRIP], irregular[MR_STRIP];
    uint64_t escaping[MR_STRIP + 1], closing[MR_STRIP + 1], returns[MR_STRIP + 1];
    uint64_t in_quotes; /* This is all ones if the strip before ended inside quotes. */
} mr_strip;

MR_INLINE uint64_t mr_any(const uint64_t *words, size_t count) {
    uint64_t any = 0;
    for (size_t i = 0; i < count; i++) any |= words[i];
    return any;
}

/* Returns the bits of block i, each moved to the byte after it. */
MR_INLINE uint64_t mr_after(const uint64_t *words, size_t i) { return words[i + 1] << 1 | words[i] >> 63; }

/* Returns the escapes that are not themselves escaped. Subtraction carries along a run and leaves every other one. */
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

MR_INLINE uint64_t mr_running_xor(uint64_t bits) {
    bits ^= bits << 1, bits ^= bits << 2, bits ^= bits << 4;
    bits ^= bits << 8, bits ^= bits << 16, bits ^= bits << 32;
    return bits;
}

MR_INLINE void mr_drop_quoted(mr_strip *strip, uint64_t *restrict ends) {
    uint64_t flipping = 0; /* There is a bit for each block with an odd number of quotes. */
    for (size_t i = 0; i < strip->blocks; i++) {
        strip->quoted[i] = mr_running_xor(strip->quotes[i]);
        flipping |= strip->quoted[i] >> 63 << i;
    }
    uint64_t ends_quoted = mr_running_xor(flipping) ^ strip->in_quotes, starts_quoted = ends_quoted ^ flipping;
    strip->in_quotes = (int64_t)ends_quoted >> 63;
    for (size_t i = 0; i < strip->blocks; i++) {
        strip->quoted[i] ^= -(starts_quoted >> i & 1);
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
    mr_classes classes = {ends + 1, line_feeds, strip->returns + 1, strip->quotes, strip->escapes, odd};
    kernel.classify(text, blocks, marks, classes);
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

/* All kernels share this search. The kernel and both flags are constants where this is inlined. */
MR_INLINE mr_found mr_search_with(const uint8_t *text, size_t size, mr_marks marks, mr_index index, mr_kernel kernel,
                                  int has_escape, int has_quote) {
    mr_found found = {0};
    mr_strip strip;
    uint64_t ends[MR_WINDOW / 64 + 1], line_feeds[MR_WINDOW / 64];
    size_t regular = 0;
    strip.escaping[0] = strip.closing[0] = strip.returns[0] = strip.in_quotes = 0;
    ends[0] = 1ULL << 63; /* A quote may open the text. */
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
#pragma GCC unroll 4
    for (size_t i = 0; i < blocks; i++) found.line_ends += __builtin_popcountll(ends[i + 1] & line_feeds[i]);
    if (found.has_quotes) {
        for (size_t i = 0; i < blocks; i++) index.inner_lines[i] = line_feeds[i] & ~ends[i + 1];
        found.has_inner_lines = mr_any(index.inner_lines, blocks) != 0;
    }
    found.plain = !mr_any(index.odd, blocks);
    return found;
}

MR_INLINE mr_found mr_search(const uint8_t *text, size_t size, mr_marks marks, mr_index index, mr_kernel kernel) {
    if (marks.escape && marks.quote) return mr_search_with(text, size, marks, index, kernel, 1, 1);
    if (marks.escape) return mr_search_with(text, size, marks, index, kernel, 1, 0);
    if (marks.quote) return mr_search_with(text, size, marks, index, kernel, 0, 1);
    return mr_search_with(text, size, marks, index, kernel, 0, 0);
}

/* Writes eight offsets at a time even if there are fewer, which is cheaper than mispredicting the count. */
MR_INLINE void mr_write_offsets_portable(uint16_t *out, uint64_t bits, size_t base) {
    do {
        for (int i = 0; i < 8; i++, bits &= bits - 1) {
            *out++ = base + (bits ? __builtin_ctzll(bits) : 64);
            __asm__("" : "+r"(out)); /* Packing the stores into a vector is slower. */
        }
    } while (bits);
}

static mr_found mr_find_portable(const uint8_t *text, size_t size, mr_marks marks, mr_index index) {
    const mr_kernel kernel = {mr_classify_portable, mr_write_offsets_portable};
    return mr_search(text, size, marks, index, kernel);
}

#ifdef __aarch64__
static mr_found mr_find_neon(const uint8_t *text, size_t size, mr_marks marks, mr_index index) {
    const mr_kernel kernel = {mr_classify_neon, mr_write_offsets_portable};
    return mr_search(text, size, marks, index, kernel);
}
#else
#define mr_find_neon mr_find_portable
#endif

#ifdef __x86_64__
/* Writes four offsets at a time. That is few enough for long fields, and the loop is easy to predict for short ones. */
MR_AVX2 MR_INLINE void mr_write_offsets_bmi(uint16_t *out, uint64_t bits, size_t base) {
    do {
        for (int i = 0; i < 4; i++, bits = _blsr_u64(bits)) {
            out[i] = base + _tzcnt_u64(bits);
            __asm__("" : "+r"(out));
        }
        out += 4;
    } while (bits);
}

/* Writes only the wanted offsets, which pays for a few fields of wide rows. Each separator is first given only its
   block's number, which takes no loop over bits; pdep then finds the wanted ones within their blocks. Returns the count
   of all. */
MR_AVX2 MR_INLINE size_t mr_write_wanted_bmi(mr_index index, const uint64_t *ends, size_t blocks) {
    uint16_t before[MR_WINDOW / 64];
    size_t count = 0;
    __m256i numbers = _mm256_setzero_si256();
#pragma GCC unroll 4
    for (size_t block = 0; block < blocks; block++) {
        size_t inside = __builtin_popcountll(ends[block]);
        __m256i_u *out = (__m256i_u *)(index.offsets + count);
        out[0] = numbers;
        if (mr_unlikely(inside > 16)) out[1] = out[2] = out[3] = numbers;
        before[block] = count;
        count += inside;
        numbers = _mm256_add_epi16(numbers, _mm256_set1_epi16(1));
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
    const mr_kernel kernel = {mr_classify_avx2, mr_write_offsets_bmi, mr_write_wanted_bmi};
    return mr_search(text, size, marks, index, kernel);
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
    const mr_kernel kernel = {mr_classify_avx512, mr_write_offsets_avx512};
    return mr_search(text, size, marks, index, kernel);
}
#else
#define mr_find_avx2 mr_find_portable
#define mr_find_avx512 mr_find_portable
#endif
#endif
