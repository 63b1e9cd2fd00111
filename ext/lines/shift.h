/* These copies make room for an end mark in text which lacks one byte value, its terminator: each byte below that value
   moves up by one, so none is 0 and their order holds. They read and write up to 32 bytes too many. */
#ifndef MR_SHIFT_H
#define MR_SHIFT_H
#include "base/bits.h"

/* Each array repeats one value in every byte. The shifted text is XORed with `flip`. */
typedef struct { uint8_t terminator[16], flip[16]; } mr_shifting;

MR_INLINE void mr_shift(uint8_t *to, const uint8_t *from, size_t size, const mr_shifting *how) {
    mr_bytes terminator = *(const mr_bytes *)how->terminator, flip = *(const mr_bytes *)how->flip;
    size_t at = 0;
    do {
        for (int half = 0; half < 2; half++, at += 16) {
            mr_bytes bytes = *(const mr_bytes *)(from + at);
            *(mr_bytes *)(to + at) = (bytes - (mr_bytes)(bytes <= terminator)) ^ flip;
        }
    } while (at < size);
}

MR_INLINE void mr_unshift(uint8_t *to, const uint8_t *from, size_t size, const mr_shifting *how) {
    mr_bytes terminator = *(const mr_bytes *)how->terminator, flip = *(const mr_bytes *)how->flip;
    size_t at = 0;
    do {
        for (int half = 0; half < 2; half++, at += 16) {
            mr_bytes bytes = *(const mr_bytes *)(from + at) ^ flip;
            *(mr_bytes *)(to + at) = bytes + (mr_bytes)(bytes <= terminator);
        }
    } while (at < size);
}
#endif
