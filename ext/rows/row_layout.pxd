# How a job's rows lie in records. A Layout owns its arrays and never changes, so threads may share it. No cdef method
# needs the GIL.
#
# The key is a partition prefix and the key fields, of which the first `group_fields` are the natural key. The value is
# packed cells. A cell that can be restored from the key is written as SAME_AS_KEY, and such cells at the end are left
# out.

cimport cython
from libc.stdint cimport uint8_t

from mrcore._native.base.memory cimport Arena, Buffer, append_byte
from mrcore._native.keys.key_encoding cimport survives_key
from mrcore._native.keys.py_keys cimport append_cell_key
from mrcore._native.sort.records cimport Record
from mrcore._native.values.cell_packing cimport SAME_AS_KEY, pack_cell
from mrcore._native.values.cells cimport Cell


@cython.final
cdef class Layout:
    cdef readonly size_t prefix_size
    cdef readonly size_t key_fields
    cdef readonly size_t group_fields
    cdef readonly size_t values
    cdef int grouping_fields  # This is `group_fields`, or WHOLE_KEY if a key has no others, which is quicker to find.
    cdef const uint8_t* descending  # There is one flag for each key field.
    cdef const int* field_of  # For each value, this gives the key field that holds the same expression, or -1.
    cdef Buffer storage


@cython.final
cdef class RowDecoder:
    # A decoder serves one thread. The cells borrow from the record and from the decoder, until either moves on.
    cdef Layout layout
    cdef Cell* values
    cdef Cell* fields
    cdef Buffer storage
    cdef Arena arena

    # Decodes the record's first `count` values into `values`.
    cdef int decode(self, const Record* record, size_t count) except -1 nogil


cdef inline Py_ssize_t append_key(Buffer out, Layout layout, Cell** keys, size_t row) except -1 nogil:
    """Appends a row's key fields, and returns where in `out` the natural key ends."""
    cdef size_t field, natural_end = out.size, group_fields = layout.group_fields
    cdef const uint8_t* descending = layout.descending
    for field in range(layout.key_fields):
        append_cell_key(out, &keys[field][row], descending[field])
        if field < group_fields:
            natural_end = out.size
    return natural_end


cdef inline int append_values(Buffer out, Layout layout, Cell** values, size_t row, size_t start) except -1 nogil:
    cdef size_t i, left_out = 0
    for i in range(start, layout.values):
        if layout.field_of[i] >= 0 and survives_key(&values[i][row]):
            left_out += 1
            continue
        while left_out:
            append_byte(out, SAME_AS_KEY)
            left_out -= 1
        pack_cell(out, &values[i][row])
    return 0
