/* Memory straight from the system, so that freeing it lowers the resident size at once. */
#ifndef MR_PAGES_H
#define MR_PAGES_H
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define MR_HUGE_PAGE ((size_t)2 << 20)
#ifdef MR_SANITIZE
#define MR_MAPPED_FROM ((size_t)-1) /* ASan guards only what comes from malloc. */
#else
#define MR_MAPPED_FROM ((size_t)64 << 10)
#endif

static inline void mr_free_pages(void *data, size_t size) {
    if (size >= MR_MAPPED_FROM) munmap(data, size);
    else free(data);
}

/* Gives back the whole huge pages within a part of an allocation. */
static inline void mr_drop_pages(void *start, size_t size) {
    uintptr_t low = ((uintptr_t)start + MR_HUGE_PAGE - 1) & -MR_HUGE_PAGE;
    uintptr_t high = ((uintptr_t)start + size) & -MR_HUGE_PAGE;
    if (low < high) madvise((void *)low, high - low, MADV_DONTNEED);
}

/* Resizes an allocation as realloc does, but only the first `used` bytes are sure to be kept. */
static inline void *mr_resize_pages(void *old, size_t old_size, size_t used, size_t size) {
    void *data;
    if (size < MR_MAPPED_FROM) {
        data = malloc(size);
#ifdef MREMAP_MAYMOVE
    } else if (old_size >= MR_MAPPED_FROM) {
        data = mremap(old, old_size, size, MREMAP_MAYMOVE);
        if (data != MAP_FAILED) old = NULL;
#endif
    } else {
        data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    if (!data || data == MAP_FAILED) return NULL;
#ifdef MADV_HUGEPAGE
    if (size >= MR_MAPPED_FROM && size >= 2 * MR_HUGE_PAGE) madvise(data, size, MADV_HUGEPAGE);
#endif
    if (old) {
        memcpy(data, old, used);
        mr_free_pages(old, old_size);
    }
    return data;
}
#endif
