/* File calls that only Linux has. Elsewhere the result is the same, with more page faults or disk space. */
#ifndef MR_FILES_H
#define MR_FILES_H
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>

#ifdef MAP_POPULATE
#define MR_MAP_AT_ONCE MAP_POPULATE
#else
#define MR_MAP_AT_ONCE 0
#endif

static inline void mr_reserve(int descriptor, uint64_t offset, uint64_t size) {
#ifdef FALLOC_FL_KEEP_SIZE
    (void)!fallocate(descriptor, FALLOC_FL_KEEP_SIZE, offset, size);
#endif
}

/* Frees a range's disk space. Returns true if the thread slept meanwhile. */
static inline int mr_punch_hole(int descriptor, uint64_t offset, uint64_t size) {
#ifdef FALLOC_FL_PUNCH_HOLE
    struct rusage before = {0}, after = {0};
    getrusage(RUSAGE_THREAD, &before);
    (void)!fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, size);
    getrusage(RUSAGE_THREAD, &after);
    return after.ru_nvcsw != before.ru_nvcsw;
#else
    return 0;
#endif
}
#endif
