/* Detection of processor features, and a wrapper for pext, the one scalar instruction that depends on them. */
#ifndef MR_CPU_H
#define MR_CPU_H
#include <stdint.h>

#ifdef __x86_64__
#define MR_HAS(feature) __builtin_cpu_supports(feature)

static inline int mr_best_kernel(void) {
    if (!(MR_HAS("avx2") && MR_HAS("bmi") && MR_HAS("bmi2"))) return 0;
    return MR_HAS("avx512bw") && MR_HAS("avx512vbmi2") && MR_HAS("avx512vpopcntdq") ? 2 : 1;
}

/* Before Zen 3, AMD runs pext in microcode. */
static inline int mr_pext_is_fast(void) { return !__builtin_cpu_is("amdfam15h") && !__builtin_cpu_is("amdfam17h"); }

static inline uint64_t mr_gather_bits(uint64_t word, uint64_t mask) {
    __asm__ volatile("pextq %2, %1, %0" : "=r"(word) : "r"(word), "r"(mask));
    return word;
}
#else
#ifdef __aarch64__
static inline int mr_best_kernel(void) { return 3; } /* Every such processor has NEON. */
#else
static inline int mr_best_kernel(void) { return 0; }
#endif
static inline int mr_pext_is_fast(void) { return 0; }
static inline uint64_t mr_gather_bits(uint64_t word, uint64_t mask) { __builtin_trap(); }
#endif
#endif
