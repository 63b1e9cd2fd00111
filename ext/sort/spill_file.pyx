"""Spill files, and maps to read them through. Writes use pwrite, so that a full disk is an error and not a signal."""

cimport cython
from libc.errno cimport EINTR, errno
from posix.mman cimport MAP_FAILED, MAP_SHARED, PROT_READ, mmap, munmap
from posix.unistd cimport pread, pwrite

import os

from mrcore.errors import SpillError, SpillFileFailure


cdef extern from "sort/guard.h" nogil:
    void install_guard "mr_install_guard"()
    bint guarded_copy "mr_guarded_copy"(void* to, const void* source, size_t size)

cdef extern from "sort/files.h" nogil:
    const int MAP_AT_ONCE "MR_MAP_AT_ONCE"
    void reserve "mr_reserve"(int descriptor, uint64_t offset, uint64_t size)
    bint punch_hole "mr_punch_hole"(int descriptor, uint64_t offset, uint64_t size)

cdef uint64_t PAGE = os.sysconf("SC_PAGE_SIZE")


def reserve_space(int descriptor, uint64_t offset, uint64_t size):
    """Sets disk space aside past a file's end, if that can be done. Writing there is then cheaper."""
    with nogil:
        reserve(descriptor, offset, size)


@cython.final
cdef class SpillFile:
    def __init__(self, int descriptor, folder):
        self.descriptor = descriptor
        self.folder = folder
        install_guard()

    def __reduce__(self):
        """Pickles the descriptor's number, which is meaningful only in a process that has inherited it."""
        return SpillFile, (self.descriptor, self.folder)

    def discard(self, uint64_t offset, uint64_t size):
        """Give a range's disk space back, where the file system can. Returns True if that had to wait."""
        with nogil:
            waited = punch_hole(self.descriptor, offset, size)
        return waited

    def detach(self):
        """Forgets the descriptor before its owner closes it, so that a late reader cannot reach another file."""
        self.descriptor = -1

    cdef int append(self, const uint8_t* data, size_t size) except -1 nogil:
        cdef ssize_t written
        while size:
            written = pwrite(self.descriptor, data, size, self.size)
            if written >= 0:
                data += written
                size -= written
                self.size += written
            elif errno != EINTR:
                return self.failed(errno, "write")
        return 0

    cdef int read(self, uint8_t* to, uint64_t offset, size_t size) except -1 nogil:
        cdef ssize_t got
        while size:
            got = pread(self.descriptor, to, size, offset)
            if got > 0:
                to += got
                size -= got
                offset += got
            elif got == 0:
                return self.damaged()
            elif errno != EINTR:
                return self.failed(errno, "read")
        return 0

    cdef int damaged(self) except -1 with gil:
        raise SpillError(f"a spill file in {self.folder} is damaged; check that disk, or choose another with --tmp")

    cdef int failed(self, int error, const char* action) except -1 with gil:
        raise SpillFileFailure(error, f"cannot {action.decode()} a spill file in {self.folder}: {os.strerror(error)}")


@cython.final
cdef class Window:
    def __init__(self, SpillFile file not None, size_t span):
        self.file = file
        self.span = max(span, 2 * PAGE)

    def __dealloc__(self):
        self.release()

    cdef int read(self, uint8_t* to, uint64_t offset, size_t size, uint64_t limit) except -1 nogil:
        cdef size_t part
        cdef void* mapped
        while size:
            if not self.start <= offset < self.stop:
                self.release()
                part = min(<uint64_t>self.span, limit - offset + offset % PAGE)
                mapped = mmap(
                    NULL, part, PROT_READ, MAP_SHARED | MAP_AT_ONCE, self.file.descriptor, offset - offset % PAGE
                )
                if mapped == MAP_FAILED:
                    return self.file.failed(errno, "map")
                self.mapped = <uint8_t*>mapped
                self.start = offset - offset % PAGE
                self.stop = self.start + part
            part = min(<uint64_t>size, self.stop - offset)
            if not guarded_copy(to, self.mapped + (offset - self.start), part):
                return self.file.damaged()
            to += part
            offset += part
            size -= part
        return 0

    cdef void release(self) noexcept nogil:
        if self.mapped:
            munmap(self.mapped, self.stop - self.start)
        self.mapped = NULL
        self.start = self.stop = 0
