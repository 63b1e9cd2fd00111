"""Output rows that are an input's records, as they were written."""

cimport cython

from mrcore._native.cells cimport Cell
from mrcore._native.memory cimport Buffer, append
from mrcore._native.sinks cimport Sink


@cython.final
cdef class VerbatimSink(Sink):
    """For rows of one cell. A record that has no line end, as a file's last may not, is given `line_end`."""

    cdef Buffer line_end

    def __init__(self, bytes line_end not None):
        self.line_end = Buffer()
        self.line_end.extend(line_end)

    cdef int write(self, Buffer out, const Cell* row, size_t width) except -1 nogil:
        append(out, row.data, row.size)
        if not row.size or row.data[row.size - 1] not in b"\r\n":
            append(out, self.line_end.data, self.line_end.size)
        return 0
