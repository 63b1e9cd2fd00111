# Compressing a spilled run, a block at a time. The functions may be called without the GIL, and take it for the codec.
#
#     what stands for the records = their first PLAIN_START bytes | the rest | uint64 offset | uint32 size
#
# The offset and size are those that the block and its records would have in a run that is not compressed. The rest is
# a Zstandard frame if it is shorter than that size implies, and otherwise is as it was.

cimport cython
from libc.stdint cimport uint64_t

from mrcore._native.base.memory cimport Buffer

cdef enum:
    PLAIN_START = 128  # A search can thus see most blocks' first keys without expanding them.
    TRAILER = 12


@cython.final
cdef class Compressor:
    # A Compressor serves one run. It leaves more and more blocks alone while those that it tries do not shrink.
    cdef size_t pause, blocks_to_pass

    # The records are those from `start` to the buffer's end, and are replaced there.
    cdef int compress(self, Buffer out, size_t start, uint64_t offset) except -1 nogil
    cdef bint shrink(self, Buffer out, size_t start) except -1 with gil


# Undoes `compress` in place, and gives the block's offset. The caller must have checked the bytes.
cdef int expand(Buffer block, size_t start, uint64_t* offset) except -1 nogil
