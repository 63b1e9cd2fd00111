/* Copies that make room for an end mark in text which lacks one byte value, its terminator: each byte below that
   value moves up by one, so none is 0 and their order holds. They read and write up to 32 bytes too many. */
#ifndef MR_SHIFT_H
#define MR_SHIFT_H
#include "bits.h"

MR_INLINE void mr_shift(uint8_t *to, const uint8_t *from, size_t size, uint8_t terminator, uint8_t flip) {
    for (size_t at = 0; at < size; at += 32)
        for (size_t half = at; half < at + 32; half += 16) {
            mr_bytes bytes = *(const mr_bytes *)(from + half);
            *(mr_bytes *)(to + half) = (bytes - (mr_bytes)(bytes < terminator)) ^ flip;
        }
}

MR_INLINE void mr_unshift(uint8_t *to, const uint8_t *from, size_t size, uint8_t terminator, uint8_t flip) {
    for (size_t at = 0; at < size; at += 32)
        for (size_t half = at; half < at + 32; half += 16) {
            mr_bytes bytes = *(const mr_bytes *)(from + half) ^ flip;
            *(mr_bytes *)(to + half) = bytes + (mr_bytes)(bytes <= terminator);
        }
}
#endif
