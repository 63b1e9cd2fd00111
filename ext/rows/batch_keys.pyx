"""Encoding keys with room reserved for the whole batch, so that the usual field costs no check and no call."""

cimport cython
from libc.stdint cimport uint64_t

from mrcore._native.base.bits cimport unlikely
from mrcore._native.base.memory cimport room
from mrcore._native.keys.key_encoding cimport SHORT_FIELD, put_number_field, put_short_field
from mrcore._native.keys.py_keys cimport append_cell_key


@cython.final
cdef class BatchKeys:
    def __init__(self, Layout layout not None):
        self.layout, self.bytes = layout, Buffer()

    cdef int encode(self, Batch batch, Cell** keys) except -1 nogil:
        # All that the loop needs is in locals, since each byte that it stores could have changed any attribute.
        cdef size_t fields = self.layout.key_fields, group_fields = self.layout.group_fields, count = batch.count
        cdef size_t spare = count * fields * SHORT_FIELD, i, row, field, natural_end
        cdef const uint8_t* descending = self.layout.descending
        cdef uint8_t* after
        self.bytes.size = 0
        cdef uint8_t* p = room(self.bytes, spare)
        cdef uint8_t* first = p
        for i in range(count):
            row, natural_end = batch.rows[i], p - first
            for field in range(fields):
                after = put_short_field(p, &keys[field][row], -<uint64_t>descending[field])
                if not after:
                    after = put_number_field(p, &keys[field][row], -<uint64_t>descending[field])
                if unlikely(not after):
                    after = self.put_any(p, &keys[field][row], descending[field], spare)
                    first = self.bytes.data
                p = after
                if field < group_fields:
                    natural_end = p - first
            self.natural_ends[i], self.starts[i + 1] = natural_end, p - first
        return 0

    cdef uint8_t* put_any(self, uint8_t* p, const Cell* cell, bint descending, size_t spare) except NULL nogil:
        self.bytes.size = p - self.bytes.data
        append_cell_key(self.bytes, cell, descending)
        return room(self.bytes, spare)
