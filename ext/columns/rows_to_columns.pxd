# Turning the rows that a PackedSink wrote into columns. An object serves one thread, and takes the GIL only to raise
# an error or for a Python object.

cimport cython
from libc.stdint cimport uint64_t

from mrcore._native.base.memory cimport Buffer
from mrcore._native.sort.records cimport Record
from mrcore._native.values.cells cimport Cell

cdef enum:
    STEP_ROWS = 1 << 18  # After this many rows, a survey gives Python a chance to stop.


cdef class RowTaker:
    cdef Buffer cells
    cdef Py_ssize_t width  # This is -1 until the first row shows the width.
    cdef public uint64_t rows  # This many came before the current one, which messages tell.

    # Unpacks a row after the `kept` rows before it, and returns the first of those. The cells borrow from the records.
    cdef Cell* unpack(self, const Record* record, size_t kept) except NULL nogil


@cython.final
cdef class Transposer(RowTaker):
    cdef list writers
    cdef object labels
    cdef Buffer pointers
    cdef bint has_dictionaries
    cdef readonly size_t length

    cdef int append_rows(self, Cell* cells, size_t count) except -1 nogil  # Nothing borrowed is kept.
    cdef bint has_room(self, const Cell* cells) except -1 nogil
    cdef size_t size(self) noexcept nogil
    cdef int refuse(self, size_t column, const Cell* cell) except -1 with gil
