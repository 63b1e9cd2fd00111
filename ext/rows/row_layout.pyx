"""The layout of a job's records, and reading rows back from them."""

cimport cython

from mrcore._native.keys.key_encoding cimport WHOLE_KEY, read_field, read_usual_field
from mrcore._native.sort.records cimport value_of
from mrcore._native.values.cell_packing cimport unpack_cell
from mrcore._native.values.cells cimport copy_cell


@cython.final
cdef class Layout:
    def __init__(self, size_t prefix_size, descending, size_t group_fields, field_of):
        self.prefix_size, self.group_fields = prefix_size, group_fields
        self.key_fields, self.values = len(descending), len(field_of)
        self.grouping_fields = WHOLE_KEY if group_fields == self.key_fields else group_fields
        self.storage = Buffer(self.values * sizeof(int) + self.key_fields)
        self.field_of = <int*>self.storage.data
        self.descending = self.storage.data + self.values * sizeof(int)
        for i, field in enumerate(field_of):
            (<int*>self.field_of)[i] = field
        for i, flag in enumerate(descending):
            (<uint8_t*>self.descending)[i] = flag


@cython.final
cdef class RowDecoder:
    def __init__(self, Layout layout not None):
        self.layout = layout
        self.storage = Buffer((layout.values + layout.key_fields) * sizeof(Cell))
        self.values = <Cell*>self.storage.data
        self.fields = self.values + layout.values
        self.arena = Arena()

    cdef int decode(self, const Record* record, size_t count) except -1 nogil:
        cdef const uint8_t* key = record.key + self.layout.prefix_size
        cdef const uint8_t* key_end = value_of(record)
        cdef const uint8_t* p = key_end
        cdef const uint8_t* end = p + record.value_size
        cdef const int* field_of = self.layout.field_of
        cdef Cell* values = self.values
        cdef Cell* fields = self.fields
        cdef int fields_read = 0, field
        cdef size_t i
        if self.arena.taken:
            self.arena.reset()
        for i in range(count):
            if p < end and p[0] != SAME_AS_KEY:
                p = unpack_cell(p, values + i)
                continue
            p, field = p + (p < end), field_of[i]
            while fields_read <= field:
                key = read_usual_field(key, fields + fields_read) or read_field(
                    key, key_end, fields + fields_read, self.arena
                )
                fields_read += 1
            copy_cell(values + i, fields + field)
        return 0
