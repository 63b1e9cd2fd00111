"""The run-time choice between vector kernels and their portable twins."""

import os


cdef extern from "base/cpu.h" nogil:
    int best_kernel "mr_best_kernel"()
    bint pext_is_fast "mr_pext_is_fast"()

NAMES = ("portable", "avx2", "avx512", "neon")
cdef Kernel active = PORTABLE


cdef Kernel active_kernel() noexcept nogil:
    return active


cdef bint has_fast_bit_gather() noexcept nogil:
    return active != PORTABLE and pext_is_fast()


def available():
    """Returns the kernels this processor can run, slowest first."""
    return (NAMES[<int>PORTABLE], NAMES[<int>NEON]) if best_kernel() == NEON else NAMES[:best_kernel() + 1]


def name():
    return NAMES[<int>active]


def select(kernel):
    global active
    if kernel not in available():
        raise ValueError(f"MRCORE_KERNEL is {kernel!r}, but this processor runs: {', '.join(available())}")
    active = NAMES.index(kernel)


select(os.environ.get("MRCORE_KERNEL") or NAMES[best_kernel()])
