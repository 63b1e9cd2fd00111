# Fields in an encoding such as Latin-1, which has ASCII and one byte for each character. Text in those can be cut at
# any offset, so it is scanned as it is, and only the fields that a job uses become UTF-8.

cimport cython
from libc.stdint cimport uint8_t, uint32_t

from mrcore._native.rows.batch cimport Batch
from mrcore._native.values.cells cimport Cell


@cython.final
cdef class Recoder:
    # A Recoder never changes, so any number of threads may use it.
    cdef uint32_t[256] spellings
    cdef uint8_t[256] sizes  # A byte that stands for no character has the size 0.
    cdef str encoding

    # Needs no GIL. The cell then borrows from the batch's arena, unless its row is rejected.
    cdef int recode(self, Batch batch, size_t row, Cell* cell) except -1 nogil
    cdef int refuse(self, Batch batch, size_t row, Cell* cell) except -1 with gil


cdef Recoder recoder_for(str encoding)  # The caller must hold the GIL.
