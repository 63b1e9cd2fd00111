# The records of a Shuffle. Everything here needs the GIL; shuffle_batches.pyx writes and reads them without it.
#
# The key is a partition label and the key's fields. Unless the shuffle is raw, the value is
#
#     value  = form | fields, if FIELDS_FOLLOW | packed value
#     fields = varint count | for each: a byte that is 1 if it is descending, and its packed value

from libc.stdint cimport uint8_t

from mrcore._native.base.memory cimport Buffer
from mrcore._native.keys.partitioning cimport KeySample, Partitioner
from mrcore._native.sort.py_cursors cimport ItemCodec
from mrcore._native.sort.records cimport Record
from mrcore._native.sort.sort_buffer cimport Sorter

cdef enum:
    # The bits of the form.
    SCALAR_KEY = 1  # the key was given as one value and not as a tuple
    FIELDS_FOLLOW = 2  # decoding the key would change a type, as from 2.0 to 2


cdef class RawCodec(ItemCodec):
    cdef readonly Partitioner partitioner
    cdef readonly KeySample sample  # None unless split keys are wanted
    cdef readonly size_t added

    # Begin a record, and finish its key once that has been appended to the sorter's records.
    cdef int begin_key(self, Sorter sorter) except -1
    cdef int finish_key(self, Sorter sorter) except -1

    cdef int put(self, Sorter sorter, object key, object value) except -1
    cdef object key_of(self, const Record* record, const uint8_t** value)  # also finds where the value starts
    cdef object value_at(self, const uint8_t* p, const Record* record)
    cdef int append_value(self, Buffer out, object value) except -1
