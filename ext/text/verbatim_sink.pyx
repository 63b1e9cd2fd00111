"""Output rows that are an input's records, as they were written."""

cimport cython

from mrcore._native.base.memory cimport Buffer, append
from mrcore._native.rows.sinks cimport Sink
from mrcore._native.values.cells cimport Cell


@cython.final
cdef class VerbatimSink(Sink):
    """Writes rows of one cell. A record that has no line end, as a file's last may not, is given `line_end`."""

    cdef Buffer line_end

    def __init__(self, bytes line_end not None):
        self.line_end = Buffer()
        self.line_end.extend(line_end)

    cdef int write(self, Buffer out, const Cell* row, size_t width) except -1 nogil:
        append(out, row.data, row.size)
        if not row.size or row.data[row.size - 1] not in b"\r\n":
            append(out, self.line_end.data, self.line_end.size)
        return 0
