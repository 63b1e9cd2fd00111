"""Partitioning a job's natural keys as Hadoop would the Writables that they are written as."""

cimport cython
from libc.math cimport isnan
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

from mrcore._native.base.bits cimport compare_bytes, double_bits
from mrcore._native.base.memory cimport Arena, Buffer, append_foreign
from mrcore._native.hadoop.keyfields cimport KeyFieldPartitioner, extend_hash, partition_for, string_hash
from mrcore._native.hadoop.writables cimport AS_BOOLEAN, AS_DOUBLE, AS_FLOAT, AS_UTF, FieldType, fit_number
from mrcore._native.keys.key_encoding cimport (
    DESCENDING,
    LONG_NUMBER,
    TAG_BYTES,
    TAG_DATE,
    TAG_NONE,
    TAG_TEXT,
    TAG_TIMESTAMP,
    TAG_ZERO,
    Number,
    append_field,
    read_field,
    read_number,
    skip_field,
)
from mrcore._native.keys.partitioning cimport Partitioner
from mrcore._native.keys.py_keys cimport read_object_field, read_object_key
from mrcore._native.values.cell_printing cimport append_text
from mrcore._native.values.cells cimport BYTES, Cell, set_bytes
from mrcore._native.values.py_values cimport to_cell

import threading
from decimal import Decimal

from mrcore._native.hadoop.writables import FIELD_TYPES
from mrcore.errors import JobError, abridged


cdef extern from * nogil:
    """static __thread void *mr_thread_scratch;"""
    void* thread_scratch "mr_thread_scratch"

cdef object scratch_owners = threading.local()


@cython.final
cdef class KeyScratch:
    """Holds one thread's scratch space. Each thread has its own, because a partitioner serves several at once."""

    cdef Buffer text, encoded
    cdef Arena arena

    def __init__(self):
        self.text, self.encoded, self.arena = Buffer(), Buffer(), Arena()


cdef int make_scratch() except -1 with gil:
    global thread_scratch
    scratch_owners.scratch = scratch = KeyScratch()
    thread_scratch = <void*>scratch
    return 0


cdef class WritablePartitioner(Partitioner):
    """Turns the natural key into one value of a type, for a subclass to place. Text is the fields, separated."""

    cdef str type_name
    cdef FieldType type
    cdef Buffer separator

    def __init__(self, partitions, str type_name, bytes separator=b"\t"):
        super().__init__(partitions)
        self.type_name, self.type, self.separator = type_name, FIELD_TYPES[type_name], Buffer()
        self.separator.extend(separator)

    cdef Py_ssize_t place(self, const Cell* key, KeyScratch scratch) except -1 nogil:
        with gil:
            raise NotImplementedError(type(self).__name__)

    cdef Py_ssize_t assign(self, const uint8_t* natural_key, size_t size) except -1 nogil:
        cdef Cell key
        if not thread_scratch:
            make_scratch()
        (<KeyScratch>thread_scratch).arena.reset()
        if not self.read_key(natural_key, natural_key + size, &key, <KeyScratch>thread_scratch):
            return self.refuse(natural_key, size)
        return self.place(&key, <KeyScratch>thread_scratch)

    cdef bint read_key(self, const uint8_t* p, const uint8_t* end, Cell* key, KeyScratch scratch) except -1 nogil:
        if self.type < AS_UTF:
            if skip_field(p, end) != end:
                return False
            if is_plain_field(p, end):
                read_field(p, end, key, scratch.arena)
            else:
                read_unusual(p, end, self.type >= AS_FLOAT, key, scratch.arena)
            return fit_number(key, self.type, scratch.text)
        scratch.text.size = 0
        while p < end:
            if not is_plain_field(p, end):
                return False
            p = read_field(p, end, key, scratch.arena)
            append_text(scratch.text, key)
            if p < end:
                append_foreign(scratch.text, self.separator.data, self.separator.size)
        set_bytes(key, BYTES, scratch.text.data, scratch.text.size)
        return True

    cdef int refuse(self, const uint8_t* key, size_t size) except -1 with gil:
        fields = read_object_key(key, key + size, Arena())
        advice = "cast it to str" if self.type >= AS_UTF else "name the type that it has in Hadoop"
        shown = abridged(fields[0] if len(fields) == 1 else fields)
        raise JobError(f"the key {shown} cannot be partitioned as a {self.type_name}; {advice}")


cdef int read_unusual(const uint8_t* p, const uint8_t* end, bint to_real, Cell* cell, Arena arena) except -1 with gil:
    value = read_object_field(&p, end, 0xFF * (p[0] >> 7), arena)
    # A very large float comes back as an int, which may not fit in a cell.
    return to_cell(float(Decimal(value)) if to_real and isinstance(value, (int, Decimal)) else value, cell, arena)


cdef bint is_plain_field(const uint8_t* p, const uint8_t* end) noexcept nogil:
    """Returns True if the field tells how its value is spelled. That of 2.5 does not, since it could be of 2.50."""
    cdef uint8_t tag = ~p[0] if p[0] & DESCENDING else p[0]
    cdef Number number
    if TAG_ZERO - LONG_NUMBER < tag < TAG_ZERO + LONG_NUMBER:
        read_number(p, end, &number)
        return not number.whole_size or not (number.whole[number.whole_size - 1] ^ number.flip) & 1
    return tag in (TAG_NONE, TAG_TEXT, TAG_BYTES, TAG_DATE, TAG_TIMESTAMP)


@cython.final
cdef class ByHash(WritablePartitioner):
    """Partitions as Hadoop's HashPartitioner does. The type UTF stands for java.lang.String."""

    def __reduce__(self):
        return ByHash, (self.partitions, self.type_name)

    cdef Py_ssize_t place(self, const Cell* key, KeyScratch scratch) except -1 nogil:
        cdef uint32_t code
        cdef float single
        if self.type >= AS_UTF:
            code = string_hash(key.data, key.size) if self.type == AS_UTF else extend_hash(1, key.data, key.size)
        elif self.type == AS_FLOAT:
            single = key.real
            memcpy(&code, &single, 4)
            code = 0x7FC00000 if isnan(single) else code
        elif self.type == AS_DOUBLE:
            code = <uint32_t>double_bits(key.real)
        else:
            code = <uint32_t>key.number ^ (self.type == AS_BOOLEAN)
        return partition_for(code, self.partitions)


@cython.final
cdef class ByKeyFields(WritablePartitioner):
    cdef KeyFieldPartitioner inner

    def __init__(self, partitions, fields):
        super().__init__(partitions, "Text", fields.separator)
        self.inner = KeyFieldPartitioner(partitions, fields)

    def __reduce__(self):
        return ByKeyFields, (self.partitions, self.inner.fields)

    cdef Py_ssize_t place(self, const Cell* key, KeyScratch scratch) except -1 nogil:
        return self.inner.assign(key.data, key.size)


@cython.final
cdef class BySplitPoints(WritablePartitioner):
    """Partitions by range. `points` are encoded keys in ascending order, with text encoded as its bytes."""

    cdef list points
    cdef Buffer joined, offsets

    def __init__(self, str type_name, points):
        super().__init__(len(points) + 1, type_name)
        self.points, self.joined, self.offsets = list(points), Buffer(), Buffer()
        for point in [b"", *points]:
            self.joined.extend(point)
            append_foreign(self.offsets, &self.joined.size, sizeof(size_t))

    def __reduce__(self):
        return BySplitPoints, (self.type_name, self.points)

    cdef Py_ssize_t place(self, const Cell* key, KeyScratch scratch) except -1 nogil:
        cdef const size_t* offsets = <size_t*>self.offsets.data
        cdef size_t low = 0, high = self.partitions - 1, middle, size
        scratch.encoded.size = 0
        append_field(scratch.encoded, key, False)
        while low < high:
            middle = (low + high) // 2
            size = offsets[middle + 1] - offsets[middle]
            if compare_bytes(self.joined.data + offsets[middle], size, scratch.encoded.data, scratch.encoded.size) <= 0:
                low = middle + 1
            else:
                high = middle
        return low
