"""The records of `sorted` and `groupby`.

The key is one field, and for `groupby` perhaps a second. The value is the packed record, unless that is its own key and
decodes to itself. Before it `groupby` has a byte that says whether the packed natural key comes first.
"""

cimport cython
from libc.stdint cimport uint8_t

from mrcore._native.base.memory cimport Arena, append_byte
from mrcore._native.keys.key_encoding cimport invert
from mrcore._native.keys.py_keys cimport append_object_field, read_object_field
from mrcore._native.keys.time_units cimport TimeUnits
from mrcore._native.sort.py_cursors cimport ItemCodec, breathe
from mrcore._native.sort.records cimport Record, value_of
from mrcore._native.sort.sort_buffer cimport Sorter, begin_record, end_key, end_record
from mrcore._native.values.catalog cimport Catalog
from mrcore._native.values.py_packing cimport pack_object, unpack_object


@cython.final
cdef class RecordCodec(ItemCodec):
    cdef object key, order
    cdef uint8_t flip
    cdef bint keeps_keys
    cdef Catalog catalog
    cdef Arena scratch
    cdef TimeUnits units

    def __init__(self, key, order, bint reverse, bint keeps_keys):
        self.key, self.order, self.flip, self.keeps_keys = key, order, 0xFF * reverse, keeps_keys
        self.group_fields = 1
        self.catalog, self.scratch, self.units = Catalog(), Arena(), TimeUnits()

    def feed(self, Sorter sorter not None, records):
        cdef size_t start
        cdef bint faithful
        for record in records:
            key = record if self.key is None else self.key(record)
            begin_record(sorter)
            start = sorter.records.size
            faithful = append_object_field(sorter.records, key)
            if not faithful:
                self.units.check(key, 0)
            if self.order is not None and not append_object_field(sorter.records, order := self.order(record)):
                self.units.check(order, 1 << 30)
            if self.flip:
                invert(sorter.records, start)
            end_key(sorter)
            if self.keeps_keys:
                append_byte(sorter.records, not faithful)
                if not faithful:
                    pack_object(sorter.records, key, self.catalog)
            if not (faithful and key is record):
                pack_object(sorter.records, record, self.catalog)
            end_record(sorter)
            breathe()

    cdef object item(self, const Record* record):
        cdef const uint8_t* p = value_of(record) + self.keeps_keys
        if record.value_size == <size_t>self.keeps_keys:
            return self.first_field(record)
        if self.keeps_keys and value_of(record)[0]:
            unpack_object(&p, self.catalog)
        return unpack_object(&p, self.catalog)

    cdef object natural_key(self, const Record* record, size_t size):
        cdef const uint8_t* p = value_of(record) + 1
        return unpack_object(&p, self.catalog) if value_of(record)[0] else self.first_field(record)

    cdef inline object first_field(self, const Record* record):
        cdef const uint8_t* p = record.key
        return read_object_field(&p, value_of(record), self.flip, self.scratch)
