# The nameless files that hold spilled runs. Nothing here needs the GIL.

cimport cython
from libc.stdint cimport uint8_t, uint64_t


@cython.final
cdef class SpillFile:
    # A SpillFile borrows its descriptor. One thread appends at a time; any number may read.
    cdef readonly int descriptor
    cdef readonly object folder  # The folder is used only in messages.
    cdef public uint64_t size

    cdef int append(self, const uint8_t* data, size_t size) except -1 nogil
    cdef int read(self, uint8_t* to, uint64_t offset, size_t size) except -1 nogil
    cdef int damaged(self) except -1 with gil
    cdef int failed(self, int error, const char* action) except -1 with gil


@cython.final
cdef class Window:
    # A Window owns a read-only map of at most `span` bytes. The map follows one reader through a file and is released
    # behind it.
    cdef SpillFile file
    cdef uint8_t* mapped
    cdef uint64_t start, stop
    cdef size_t span

    # `limit` is where the reader will stop: nothing past it is mapped.
    cdef int read(self, uint8_t* to, uint64_t offset, size_t size, uint64_t limit) except -1 nogil
    cdef void release(self) noexcept nogil
