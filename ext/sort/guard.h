/* A guarded copy out of a file's memory map. It reports failure where a plain copy would die of SIGBUS, because the
   file was cut short or the disk could not be read. Any other SIGBUS goes to the handler that was there before. */
#ifndef MR_GUARD_H
#define MR_GUARD_H
#include <setjmp.h>
#include <signal.h>
#include <string.h>

/* The model is initial-exec, because the first use of any other thread-local may allocate, which a handler must not. */
static __thread sigjmp_buf *volatile mr_guard __attribute__((tls_model("initial-exec")));
static struct sigaction mr_earlier_handler;
static volatile sig_atomic_t mr_passed_on;

static void mr_on_bus_error(int number) {
    if (mr_guard) siglongjmp(*mr_guard, 1);
    /* The earlier handler may have been installed over this one, and then hands the signal back. */
    struct sigaction fatal = {.sa_handler = SIG_DFL};
    sigaction(SIGBUS, mr_passed_on++ ? &fatal : &mr_earlier_handler, NULL);
    raise(number);
}

static void mr_install_guard(void) {
    struct sigaction ours = {.sa_handler = mr_on_bus_error, .sa_flags = SA_NODEFER}, current;
    sigaction(SIGBUS, &ours, &current);
    if (current.sa_handler != mr_on_bus_error) mr_earlier_handler = current, mr_passed_on = 0;
}

static int mr_guarded_copy(void *to, const void *from, size_t size) {
    sigjmp_buf escape;
    if (sigsetjmp(escape, 0)) {
        mr_guard = NULL;
        return 0;
    }
    mr_guard = &escape;
    __asm__ volatile("" ::: "memory");
    memcpy(to, from, size);
    __asm__ volatile("" ::: "memory");
    mr_guard = NULL;
    return 1;
}
#endif
