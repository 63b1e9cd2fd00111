# Assigning records to partitions. No cdef method needs the GIL, and keys are borrowed only for the call.
#
# A partition's number, called the label, is written big-endian before the key. One sort then orders partitions and
# keys, and a partition is a range of keys. Partitioning by range needs no label, because the sorted whole is cut at its
# split keys. The natural key is the part of the key that records are grouped on.

cimport cython
from libc.stdint cimport uint8_t, uint64_t

from mrcore._native.base.bits cimport unlikely


cdef class Partitioner:
    # The base class hashes the natural key. A subclass overrides `assign`, which must be safe to call from several
    # threads.
    cdef readonly size_t partitions
    cdef readonly size_t label_size  # This is 0 if there is one partition.

    cdef Py_ssize_t assign(self, const uint8_t* natural_key, size_t size) except -1 nogil


@cython.final
cdef class KeySample:
    # A sample keeps copies of the keys with the lowest priorities. That set is the same however the input was split. It
    # serves one thread.
    cdef uint64_t threshold
    cdef dict keys

    cdef int admit(self, uint64_t priority, const uint8_t* key, size_t size) except -1 with gil


cdef inline void write_label(Partitioner partitioner, uint8_t* label, size_t partition) noexcept nogil:
    cdef size_t i
    for i in range(partitioner.label_size):
        label[i] = partition >> 8 * (partitioner.label_size - 1 - i)


cdef inline int label_key(Partitioner partitioner, uint8_t* label, size_t natural_size) except -1 nogil:
    """Fills in the label at the start of a record, whose natural key follows it."""
    if partitioner.label_size:
        write_label(partitioner, label, partitioner.assign(label + partitioner.label_size, natural_size))
    return 0


cdef inline int offer(KeySample sample, uint64_t priority, const uint8_t* key, size_t size) except -1 nogil:
    return sample.admit(priority, key, size) if unlikely(priority < sample.threshold) else 0
