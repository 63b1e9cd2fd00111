# Reads an input's bytes piece by piece into one reused buffer. Files are read and never mapped, so a file that shrinks
# causes an error and not a signal.
#
# A reader serves one thread. It takes the GIL only to read a Python file object or to raise. Pointers into its buffer
# are valid until the next `fill`.

cimport cython
from libc.stdint cimport uint8_t, uint64_t

from mrcore._native.base.memory cimport Buffer


@cython.final
cdef class ByteReader:
    cdef Buffer buffer
    cdef size_t at  # This indexes the first unconsumed byte. The caller advances it.
    cdef uint64_t base  # The buffer starts at this offset in the input.
    cdef uint64_t size  # The input ends at this offset.
    cdef bint exhausted  # This is true once the buffer reaches the end of the input.

    cdef int descriptor  # The descriptor is borrowed. It is -1 if `file` is read instead.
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
