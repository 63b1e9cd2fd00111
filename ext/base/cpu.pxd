# The choice of vector kernel. It is process-wide and owns no memory. It may be read without the GIL, and may be changed
# only while no job is running.

cdef enum Kernel:
    PORTABLE
    AVX2
    AVX512
    NEON

cdef Kernel active_kernel() noexcept nogil
cdef bint has_fast_bit_gather() noexcept nogil
