# The reduce side in Python. Everything here needs the GIL. A KeyedWriter owns its buffers and copies each key.

cimport cython

from mrcore._native.base.memory cimport Buffer
from mrcore._native.sort.records cimport Record
from mrcore._native.sort.runs cimport RunWriter


@cython.final
cdef class KeyedWriter:
    # A KeyedWriter writes what a combiner makes: any number of values under each of a rising series of keys.
    cdef RunWriter writer
    cdef Buffer record  # This holds the key, to which the caller appends a value.
    cdef size_t key_size
    cdef Buffer last_key  # This is the key of the last record written.

    cdef int begin(self, Buffer key) except -1
    cdef int end(self) except -1
