# Sorted records as Python iterators. Everything here needs the GIL.

from mrcore._native.sort.records cimport Record


cdef class ItemCodec:
    # How a front end's Python objects lie in records. Neither method keeps what it borrows.
    cdef readonly size_t label_size
    cdef readonly int group_fields  # or WHOLE_KEY

    cdef object item(self, const Record* record)
    cdef object natural_key(self, const Record* record, size_t size)  # `size` counts the label too


# For a long loop that runs no bytecode: now and then it lets other threads and signal handlers run.
cdef int breathe() except -1
