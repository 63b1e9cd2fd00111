# The keys of a batch's rows, encoded in one tight loop. An object owns its bytes and serves one thread. No cdef method
# needs the GIL.

cimport cython
from libc.stdint cimport uint8_t, uint32_t

from mrcore._native.base.memory cimport Buffer
from mrcore._native.rows.batch cimport BATCH_ROWS, Batch
from mrcore._native.rows.row_layout cimport Layout
from mrcore._native.values.cells cimport Cell


@cython.final
cdef class BatchKeys:
    # The key of the batch's i-th wanted row lies in `bytes` from starts[i] to starts[i + 1], until the next `encode`.
    cdef Buffer bytes
    cdef uint32_t[BATCH_ROWS + 1] starts
    cdef uint32_t[BATCH_ROWS] natural_ends
    cdef Layout layout

    cdef int encode(self, Batch batch, Cell** keys) except -1 nogil
    cdef uint8_t* put_any(self, uint8_t* p, const Cell* cell, bint descending, size_t spare) except NULL nogil
