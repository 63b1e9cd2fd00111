"""A source that reads others one after another."""

cimport cython

from mrcore._native.rows.batch cimport Batch, Source


@cython.final
cdef class ChainedSource(Source):
    """`sources` yields each with the progress that it stands for. One is dropped before the next is asked for."""

    cdef object sources
    cdef Source current

    def __init__(self, sources, size_t width):
        self.sources, self.width = iter(sources), width

    cdef Py_ssize_t read(self, Batch batch) except -1 nogil:
        cdef Py_ssize_t rows = 0 if self.current is None else self.current.read(batch)
        while not rows and self.take_next():
            rows = self.current.read(batch)
        return rows

    cdef bint take_next(self) except -1 with gil:
        self.current = None
        self.current, progress = next(self.sources, (None, 0))
        self.progress += progress
        return self.current is not None
