/* The layout of a Cell, which Cython cannot declare itself: it has no anonymous unions. See cells.pxd. */
#ifndef MR_CELL_H
#define MR_CELL_H
#include "base/bits.h"

typedef struct {
    union {
        mr_i128 number;
        struct { int64_t ticks, zone; };
        struct { double real, residue; };
        struct { const uint8_t *data; size_t size; };
    };
    int32_t scale;
    int32_t kind;
} mr_cell;

/* Both go word by word. The compiler would use a 16-byte load, which stalls if two stores have just written it. */
MR_INLINE void mr_set_number(mr_cell *cell, mr_i128 number) {
    int64_t low = (int64_t)number, high = (int64_t)(number >> 64);
    __asm__("" : "+r"(low), "+r"(high));
    cell->ticks = low, cell->zone = high;
}

MR_INLINE void mr_copy_cell(mr_cell *to, const mr_cell *from) {
    int64_t low = from->ticks, high = from->zone;
    int32_t scale = from->scale, kind = from->kind;
    __asm__("" : "+r"(low), "+r"(high), "+r"(scale), "+r"(kind));
    to->ticks = low, to->zone = high, to->scale = scale, to->kind = kind;
}

#define MR_E19 ((mr_i128)10000000000000000000ULL)
#define MR_TENS(x) x, x * 10, x * 100, x * 1000, x * 10000, x * 100000, x * 1000000, x * 10000000, x * 100000000, \
    x * 1000000000
static const mr_i128 mr_powers_of_ten[39] = {
    MR_TENS((mr_i128)1), MR_TENS((mr_i128)10000000000), MR_TENS(MR_E19 * 10), MR_E19 * 100000000000,
    MR_E19 * 1000000000000, MR_E19 * 10000000000000, MR_E19 * 100000000000000, MR_E19 * 1000000000000000,
    MR_E19 * 10000000000000000, MR_E19 * 100000000000000000, MR_E19 * 1000000000000000000, MR_E19 * MR_E19};
#endif
