# An input's bytes, a stretch at a time in one reused buffer. Files are read and never mapped, so one that shrinks is an
# error and not a signal. Serves one thread; the GIL is taken only to read a Python file object.

cimport cython
from libc.stdint cimport uint8_t, uint64_t

from mrcore._native.base.memory cimport Buffer


@cython.final
cdef class ByteReader:
    cdef Buffer buffer
    cdef size_t at  # the first byte not yet consumed; the user advances it
    cdef uint64_t base  # the input's offset of the buffer's first byte
    cdef uint64_t size  # the offset at which the input ends
    cdef bint exhausted  # the buffer reaches that end

    cdef int descriptor  # borrowed; -1 if `file` is read
    cdef object file
    cdef object name

    # Makes at least `wanted` unconsumed bytes available, unless the input ends first. It may move them.
    cdef int fill(self, size_t wanted) except -1 nogil
    cdef void seek(self, uint64_t offset) noexcept nogil
    cdef Py_ssize_t read_object(self, uint8_t* to, size_t size, uint64_t offset) except -1 with gil
    cdef int failed(self, int error) except -1 with gil


cdef inline uint8_t* unread(ByteReader reader) noexcept nogil:
    return reader.buffer.data + reader.at


cdef inline size_t unread_size(ByteReader reader) noexcept nogil:
    return reader.buffer.size - reader.at


cdef inline uint64_t position(ByteReader reader) noexcept nogil:
    return reader.base + reader.at
