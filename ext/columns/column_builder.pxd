# Cells into one column's buffers. A writer serves one thread, and takes the GIL only for Python objects.

cimport cython
from libc.stdint cimport uint8_t

from mrcore._native.base.bits cimport int128_t
from mrcore._native.base.memory cimport Buffer
from mrcore._native.columns.column_storage cimport Storage
from mrcore._native.values.cells cimport Cell


@cython.final
cdef class Dictionary:
    cdef ColumnWriter values
    cdef Buffer packed  # the values again, each after its size
    cdef Buffer slots  # open addressing: an DictionaryEntry each
    cdef size_t mask
    cdef size_t limit  # how many values its indices can tell apart

    # The value's index, after adding it if it is new; or NO_ROOM or MISFIT.
    cdef Py_ssize_t index_of(self, const Cell* cell) except -1 nogil
    cdef int grow(self) except -1 nogil


@cython.final
cdef class ColumnWriter:
    cdef Storage storage
    cdef bint nullable
    cdef object categories  # the values that each of its dictionaries starts with
    cdef size_t length, nulls
    cdef Buffer validity, data, heap
    cdef list objects
    cdef Dictionary dictionary

    # Returns False if the value does not fit, which leaves the column good for nothing. Nothing borrowed is kept.
    cdef bint add(self, const Cell* cell) except -1 nogil
    cdef size_t size(self) noexcept nogil

    cdef bint store(self, const Cell* cell, uint8_t* slot) except -1 nogil
    cdef bint store_integer(self, int128_t number, uint8_t* slot) noexcept nogil
    cdef bint store_bytes(self, const Cell* cell, uint8_t* slot) except -1 nogil
    cdef int append_object(self, const Cell* cell) except -1 with gil
    cdef int begin(self) except -1


cdef enum:
    NO_ROOM = -2
    MISFIT = -3

# A datetime whose zone has rules is an OBJECT; this makes it ZONED, and leaves any other cell as it is.
cdef int unwrap_time(Cell* cell) except -1 with gil
