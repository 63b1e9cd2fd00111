/* Preloaded, this makes the n-th call of one kind fail, or sends a signal at it.

   The plan is in the file that $FAULT_PLAN names, which every process maps, so workers share one count. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* As in faulting.py. */
enum { NONE, SPILL, OUTPUT, MAP, ALLOCATE, THREAD, MKDIR, SYNC, RENAME };
static struct { int kind, left, signal, target, cannot_exchange; } *plan;

#define REAL(name) ({ static __typeof__(&name) real; real ? real : (real = dlsym(RTLD_NEXT, #name)); })
#define PLANNED(wanted) (plan && plan->kind == (wanted))

__attribute__((constructor)) static void map_plan(void) {
    int file = open(getenv("FAULT_PLAN"), O_RDWR);
    plan = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
}

static int fails(int kind, int error) {
    if (!PLANNED(kind) || __atomic_sub_fetch(&plan->left, 1, __ATOMIC_SEQ_CST)) return 0;
    if (plan->signal) {
        kill(plan->target, plan->signal);
        return 0;
    }
    errno = error;
    return 1;
}

/* Only mrcore's own allocations fail: how the interpreter takes it is not under test. */
static int cannot_allocate(void *caller) {
    Dl_info from;
    return PLANNED(ALLOCATE) && dladdr(caller, &from) && strstr(from.dli_fname, "/_native/") && fails(ALLOCATE, ENOMEM);
}

static int is_file(int descriptor) {
    struct stat status;
    return !fstat(descriptor, &status) && S_ISREG(status.st_mode);
}

ssize_t pwrite64(int descriptor, const void *data, size_t size, off64_t offset) {
    return fails(SPILL, ENOSPC) ? -1 : REAL(pwrite64)(descriptor, data, size, offset);
}

ssize_t write(int descriptor, const void *data, size_t size) {
    return PLANNED(OUTPUT) && is_file(descriptor) && fails(OUTPUT, ENOSPC) ? -1 : REAL(write)(descriptor, data, size);
}

void *mmap64(void *at, size_t size, int protection, int flags, int descriptor, off64_t offset) {
    if (descriptor < 0 ? cannot_allocate(__builtin_return_address(0)) : fails(MAP, ENOMEM)) return MAP_FAILED;
    return REAL(mmap64)(at, size, protection, flags, descriptor, offset);
}

void *mremap(void *old, size_t old_size, size_t size, int flags, ...) {
    return cannot_allocate(__builtin_return_address(0)) ? MAP_FAILED : REAL(mremap)(old, old_size, size, flags);
}

void *malloc(size_t size) { return cannot_allocate(__builtin_return_address(0)) ? NULL : REAL(malloc)(size); }

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument) {
    return fails(THREAD, EAGAIN) ? EAGAIN : REAL(pthread_create)(thread, attributes, start, argument);
}

int mkdir(const char *path, mode_t mode) {
    return PLANNED(MKDIR) && access(path, F_OK) && fails(MKDIR, ENOSPC) ? -1 : REAL(mkdir)(path, mode);
}

int fsync(int descriptor) { return fails(SYNC, ENOSPC) ? -1 : REAL(fsync)(descriptor); }

int rename(const char *from, const char *to) { return fails(RENAME, ENOSPC) ? -1 : REAL(rename)(from, to); }

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags) {
    if (plan->cannot_exchange) return errno = EINVAL, -1;
    return fails(RENAME, ENOSPC) ? -1 : REAL(renameat2)(from_folder, from, to_folder, to, flags);
}
