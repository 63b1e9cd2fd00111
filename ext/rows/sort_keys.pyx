"""The expression nodes that only the table sorts use."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from mrcore._native.base.bits cimport int128_t, store32, swap32
from mrcore._native.base.memory cimport take
from mrcore._native.rows.batch cimport Batch
from mrcore._native.rows.expressions cimport Node, OfEach
from mrcore._native.values.cells cimport BOOL, BYTES, INTEGER, NOTHING, TEXT, Cell, set_bytes, set_exact
from mrcore._native.values.number_parsing cimport is_digit

cdef enum:
    LONG_RUN = 255  # A count of digits from here up is written in four more bytes.


@cython.final
cdef class IsEmpty(OfEach):
    cdef int change(self, Cell* cell, Batch batch) except -1 nogil:
        set_exact(cell, BOOL, cell.kind == NOTHING or (cell.kind == TEXT or cell.kind == BYTES) and not cell.size, 0)
        return 0


@cython.final
cdef class WithoutLineEnd(OfEach):
    cdef int change(self, Cell* cell, Batch batch) except -1 nogil:
        while cell.kind == BYTES and cell.size and cell.data[cell.size - 1] in b"\r\n":
            cell.size -= 1
        return 0


@cython.final
cdef class NaturalKey(OfEach):
    """Gives bytes that order text with each run of digits as a number: "0", its length, and the run without zeros."""

    cdef int change(self, Cell* cell, Batch batch) except -1 nogil:
        if cell.kind != TEXT:
            return 0
        cdef const uint8_t* p = cell.data
        cdef const uint8_t* end = p + cell.size
        cdef uint8_t* key = take(batch.arena, 2 * cell.size + 8)
        cdef uint8_t* out = key
        cdef size_t size
        while p < end:
            size = 1
            if is_digit(p[0]):
                while p < end and p[0] == c"0":
                    p += 1
                size = 0
                while p + size < end and is_digit(p[size]):
                    size += 1
                out[0], out[1] = c"0", min(size, <size_t>LONG_RUN)
                store32(out + 2, swap32(<uint32_t>size))
                out += 2 + 4 * (size >= LONG_RUN)
            for _ in range(size):
                out[0] = p[0]
                out, p = out + 1, p + 1
        set_bytes(cell, BYTES, key, out - key)
        return 0


@cython.final
cdef class InputPlace(Node):
    """Gives a number that grows from each row to the next, through all the inputs."""

    cdef uint64_t input_number

    def __init__(self, label, uint64_t input_number):
        self.input_number = input_number

    cdef int compute(self, Batch batch) except -1 nogil:
        cdef size_t i
        for i in range(batch.count):
            set_exact(&self.cells[batch.rows[i]], INTEGER, <int128_t>self.input_number << 64, 0)
            self.cells[batch.rows[i]].number += batch.origins[batch.rows[i]]
        return 0
