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

/* A bit for each byte of a block. Most blocks have none of the rare ones, which are then not looked for. */
typedef struct { uint64_t separators, line_feeds, quotes; int has_rare; } mr_block;
typedef struct { uint64_t returns, escapes, non_ascii; } mr_rare;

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
    mr_rare (*find_rare)(const uint8_t *, mr_marks);
    uint64_t (*running_xor)(uint64_t);
    void (*write_offsets)(uint16_t *, uint64_t, size_t);
    size_t (*write_wanted)(mr_index, const uint64_t *, size_t); /* may be NULL */
} mr_kernel;

typedef struct { uint64_t ends, odd, irregular; } mr_reading;

MR_INLINE mr_reading mr_read_block(mr_block block, mr_rare rare, mr_carry *carry, mr_kernel kernel, int has_quote) {
    uint64_t escaped = mr_escaped(rare.escapes, &carry->escaped), quotes = has_quote ? block.quotes & ~escaped : 0;
    uint64_t quoted = has_quote ? kernel.running_xor(quotes) ^ carry->quoted : 0;
    uint64_t closing = quotes & ~quoted, after_close = has_quote ? closing << 1 | carry->after_close : 0;
    uint64_t returns = rare.returns & ~quoted, ends = block.separators & ~(escaped | quoted);
    uint64_t irregular = (quotes & quoted & ~(ends << 1 | carry->may_open | after_close))
        | (after_close & ~(ends | returns | quotes))
        | ((returns << 1 | carry->after_return) & ~block.line_feeds) | (returns & escaped);
    carry->quoted = (int64_t)quoted >> 63;
    carry->may_open = ends >> 63;
    carry->after_close = closing >> 63;
    carry->after_return = returns >> 63;
    return (mr_reading){ends, rare.non_ascii | rare.escapes | (after_close & quotes), irregular};
}

/* The loop that all kernels share. The kernel and both flags are constants where this is inlined. */
MR_INLINE mr_found mr_search_with(const uint8_t *text, size_t size, mr_marks marks, mr_index index, mr_kernel kernel,
                                  int has_escape, int has_quote) {
    mr_found found = {0};
    mr_carry carry = {.may_open = 1};
    uint64_t all_ends[MR_WINDOW / 64], all_line_feeds[MR_WINDOW / 64], irregular = 0, any_odd = 0;
    size_t blocks = 0;
    if (!has_escape) marks.escape = '\r';
    for (int is_carried = 0; !irregular && 64 * blocks < size; blocks++) {
        const uint8_t *p = text + 64 * blocks;
        __builtin_prefetch(p + 512);
        mr_block block = kernel.classify(p, marks);
        mr_reading reading;
        if (mr_unlikely(block.has_rare | is_carried)) {
            mr_rare rare = kernel.find_rare(p, marks);
            if (!has_escape) rare.escapes = 0;
            reading = mr_read_block(block, rare, &carry, kernel, has_quote);
            is_carried = carry.escaped | carry.after_return;
            found.has_quotes |= has_quote && block.quotes;
            found.has_returns |= rare.returns != 0;
        } else if (has_escape || (has_quote && (block.quotes | carry.quoted | carry.after_close))) {
            carry.escaped = carry.after_return = 0; /* as they are; told so, the compiler drops half the logic */
            reading = mr_read_block(block, (mr_rare){0}, &carry, kernel, has_quote);
            found.has_quotes = has_quote;
        } else {
            reading = (mr_reading){.ends = block.separators};
            carry.may_open = reading.ends >> 63;
        }
        all_ends[blocks] = reading.ends;
        all_line_feeds[blocks] = block.line_feeds;
        index.odd[blocks] = reading.odd;
        irregular = reading.irregular;
    }
    if (blocks) {
        uint64_t inside = 64 * blocks > size ? (1ULL << size % 64) - 1 : ~0ULL;
        irregular &= inside;
        all_ends[blocks - 1] &= inside & ((irregular & -irregular) - 1);
    }
    /* A loop of its own, so that a mispredicted count does not wait for all of the above. */
    if (kernel.write_wanted && index.wanted_count) {
        found.count = kernel.write_wanted(index, all_ends, blocks);
    } else {
        for (size_t block = 0; block < blocks; block++) {
            kernel.write_offsets(index.offsets + found.count, all_ends[block], 64 * block);
            found.count += __builtin_popcountll(all_ends[block]);
        }
    }
    for (size_t block = 0; block < blocks; block++) {
        found.line_ends += __builtin_popcountll(all_ends[block] & all_line_feeds[block]);
        any_odd |= index.odd[block];
    }
    found.irregular = irregular != 0;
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
    uint64_t rare = 0;
    for (int at = 0; at < 64; at += 8) {
        uint64_t word = mr_load64(p + at);
        block.separators |= mr_match_word(word, marks.delimiter) << at;
        block.line_feeds |= mr_match_word(word, '\n') << at;
        block.quotes |= mr_match_word(word, marks.quote) << at;
        rare |= (word & MR_HIGHS) | mr_bytes_equal(word, '\r') | mr_bytes_equal(word, marks.escape);
    }
    block.separators |= block.line_feeds;
    block.has_rare = rare != 0;
    return block;
}

MR_INLINE mr_rare mr_find_rare_portable(const uint8_t *p, mr_marks marks) {
    mr_rare rare = {0};
    for (int at = 0; at < 64; at += 8) {
        uint64_t word = mr_load64(p + at);
        rare.returns |= mr_match_word(word, '\r') << at;
        rare.escapes |= mr_match_word(word, marks.escape) << at;
        rare.non_ascii |= mr_high_bits(word) << at;
    }
    return rare;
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
    const mr_kernel kernel = {mr_classify_portable, mr_find_rare_portable,
                              mr_running_xor_portable, mr_write_offsets_portable};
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

MR_AVX2 MR_INLINE __m256i mr_flag_rare_avx2(__m256i bytes, uint8_t escape) {
    __m256i returns = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\r'));
    return _mm256_or_si256(_mm256_or_si256(returns, _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(escape))), bytes);
}

MR_AVX2 MR_INLINE mr_block mr_classify_avx2(const uint8_t *p, mr_marks marks) {
    __m256i low = _mm256_loadu_si256((const __m256i *)p), high = _mm256_loadu_si256((const __m256i *)(p + 32));
    __m256i rare = _mm256_or_si256(mr_flag_rare_avx2(low, marks.escape), mr_flag_rare_avx2(high, marks.escape));
    uint64_t line_feeds = mr_match_avx2(low, high, '\n');
    return (mr_block){mr_match_avx2(low, high, marks.delimiter) | line_feeds, line_feeds,
                      mr_match_avx2(low, high, marks.quote), _mm256_movemask_epi8(rare)};
}

MR_AVX2 MR_INLINE mr_rare mr_find_rare_avx2(const uint8_t *p, mr_marks marks) {
    __m256i low = _mm256_loadu_si256((const __m256i *)p), high = _mm256_loadu_si256((const __m256i *)(p + 32));
    return (mr_rare){mr_match_avx2(low, high, '\r'), mr_match_avx2(low, high, marks.escape),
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
    const mr_kernel kernel = {mr_classify_avx2, mr_find_rare_avx2,
                              mr_running_xor_clmul, mr_write_offsets_bmi, mr_write_wanted_bmi};
    return mr_search(text, size, marks, index, kernel);
}

MR_AVX512 MR_INLINE uint64_t mr_match_avx512(__m512i bytes, uint8_t byte) {
    return _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(byte));
}

MR_AVX512 MR_INLINE mr_rare mr_find_rare_avx512(const uint8_t *p, mr_marks marks) {
    __m512i bytes = _mm512_loadu_si512(p);
    return (mr_rare){mr_match_avx512(bytes, '\r'), mr_match_avx512(bytes, marks.escape), _mm512_movepi8_mask(bytes)};
}

MR_AVX512 MR_INLINE mr_block mr_classify_avx512(const uint8_t *p, mr_marks marks) {
    __m512i bytes = _mm512_loadu_si512(p);
    mr_rare rare = mr_find_rare_avx512(p, marks);
    uint64_t line_feeds = mr_match_avx512(bytes, '\n');
    return (mr_block){mr_match_avx512(bytes, marks.delimiter) | line_feeds, line_feeds,
                      mr_match_avx512(bytes, marks.quote), (rare.returns | rare.escapes | rare.non_ascii) != 0};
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
    const mr_kernel kernel = {mr_classify_avx512, mr_find_rare_avx512,
                              mr_running_xor_clmul, mr_write_offsets_avx512};
    return mr_search(text, size, marks, index, kernel);
}
#else
#define mr_find_avx2 mr_find_portable
#define mr_find_avx512 mr_find_portable
#endif
#endif
