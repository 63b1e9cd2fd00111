"""Compressed blocks of spilled runs."""

cimport cython
from libc.stdint cimport uint32_t

from mrcore._native.base.bits cimport load32, load64
from mrcore._native.base.memory cimport append_foreign

cdef enum:
    LEVEL = 1
    LEAST_SAVING = 8  # A block must lose one part in this many to repay expanding it.
    LONGEST_PAUSE = 64

cdef object zstd = None


cdef object codec():
    global zstd
    if zstd is None:
        from cramjam import zstd
    return zstd


@cython.final
cdef class Compressor:
    cdef int compress(self, Buffer out, size_t start, uint64_t offset) except -1 nogil:
        cdef uint32_t size = out.size - start
        if self.blocks_to_pass:
            self.blocks_to_pass -= 1
        elif size > PLAIN_START and self.shrink(out, start + PLAIN_START):
            self.pause = 0
        else:
            self.blocks_to_pass, self.pause = self.pause, min(2 * self.pause + 1, <size_t>LONGEST_PAUSE)
        append_foreign(out, &offset, sizeof(offset))
        return append_foreign(out, &size, sizeof(size))

    cdef bint shrink(self, Buffer out, size_t start) except -1 with gil:
        cdef size_t size = out.size - start
        frame = codec().compress(memoryview(out)[start:], LEVEL)
        if <size_t>len(frame) >= size - size // LEAST_SAVING:
            return False
        out.size = start
        out.extend(frame)
        return True


cdef int expand(Buffer block, size_t start, uint64_t* offset) except -1 nogil:
    block.size -= TRAILER
    offset[0] = load64(block.data + block.size)
    cdef size_t end = start + load32(block.data + block.size + sizeof(uint64_t))
    return expand_frame(block, start + PLAIN_START, end) if block.size < end else 0


cdef int expand_frame(Buffer block, size_t start, size_t end) except -1 with gil:
    frame = block.data[start:block.size]
    block.resize(end)
    codec().decompress_into(frame, memoryview(block)[start:])
    return 0
