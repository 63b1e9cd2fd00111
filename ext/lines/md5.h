/* MD5 (RFC 1321), by which GNU sort orders lines at random. With it a --random-source gives the same order here. */
#ifndef MR_MD5_H
#define MR_MD5_H
#include <math.h>

#include "base/bits.h"

#define MR_MD5_PADDING 72
static uint32_t mr_md5_sines[64];

static void mr_md5_prepare(void) {
    for (int i = 0; i < 64; i++) mr_md5_sines[i] = (uint32_t)(fabs(sin(i + 1)) * 4294967296.0);
}

/* Replaces the text with its 16-byte digest. There must be MR_MD5_PADDING bytes of room after it. */
static void mr_md5(uint8_t *text, size_t size) {
    static const int turns[4][4] = {{7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
    uint32_t state[4] = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476};
    size_t padded = (size + MR_MD5_PADDING) / 64 * 64;
    memset(text + size, 0, padded - size);
    text[size] = 0x80;
    mr_store64(text + padded - 8, 8 * (uint64_t)size);
    for (const uint8_t *block = text; block < text + padded; block += 64) {
        uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
#pragma GCC unroll 64
        for (int i = 0; i < 64; i++) {
            uint32_t mixes[4] = {(b & c) | (~b & d), (d & b) | (~d & c), b ^ c ^ d, c ^ (b | ~d)};
            int words[4] = {i, 5 * i + 1, 3 * i + 5, 7 * i}, round = i / 16, turn = turns[round][i % 4];
            uint32_t sum = a + mixes[round] + mr_md5_sines[i] + mr_load32(block + 4 * (words[round] % 16));
            a = d, d = c, c = b, b += sum << turn | sum >> (32 - turn);
        }
        state[0] += a, state[1] += b, state[2] += c, state[3] += d;
    }
    memcpy(text, state, sizeof state);
}
#endif
