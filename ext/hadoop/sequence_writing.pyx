"""Rows as the records of an uncompressed SequenceFile, and such records as a block's buffers."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t

from mrcore._native.base.memory cimport Arena, Buffer, append_foreign, room
from mrcore._native.hadoop.writables cimport MAX_RECORD, FieldType, append_vint, append_writable, read_int, write_int
from mrcore._native.rows.sinks cimport Sink
from mrcore._native.values.cell_printing cimport append_escaped
from mrcore._native.values.cells cimport TEXT, Cell, set_bytes
from mrcore._native.values.py_values cimport to_cell, to_object

from mrcore._native.hadoop.writables import FIELD_TYPES
from mrcore.errors import OutputError, abridged

cdef enum:
    RECORD_HEAD = 8


@cython.final
cdef class RecordSink(Sink):
    """Writes rows as records. `key` and `value` list the (name, type) of the fields that the columns fill.

    With `joins` the value is one Text, which takes all the columns that are left, tab-separated.
    """

    cdef list fields
    cdef Buffer types, scratch, joined, cells
    cdef size_t key_fields
    cdef bint joins
    cdef Arena arena

    def __init__(self, key, value, bint joins):
        self.fields, self.key_fields, self.joins = [*key, *value], len(key), joins
        self.types, self.scratch, self.joined, self.cells, self.arena = Buffer(), Buffer(), Buffer(), Buffer(), Arena()
        self.types.extend(bytes([FIELD_TYPES[type] for _, type in self.fields]))

    def write_values(self, Buffer out not None, tuple row not None):
        cdef Cell* cells = <Cell*>room(self.cells, len(row) * sizeof(Cell))
        cdef size_t i
        self.arena.reset()
        for i in range(<size_t>len(row)):
            to_cell(row[i], &cells[i], self.arena)
        self.write(out, cells, len(row))

    cdef int write(self, Buffer out, const Cell* row, size_t width) except -1 nogil:
        cdef size_t start = out.size, key_size = 0, i
        cdef Cell cell
        if width < self.key_fields or width != self.types.size and not self.joins:
            return self.refuse_width(width)
        room(out, RECORD_HEAD)
        out.size += RECORD_HEAD
        for i in range(self.types.size):
            if i < self.key_fields or width == self.types.size:
                cell = row[i]
            else:
                self.join(row + i, width - i, &cell)
            if not append_writable(out, <FieldType>self.types.data[i], &cell, self.scratch):
                out.size = start
                return self.refuse_value(i, &cell)
            if i < self.key_fields:
                key_size = out.size - start - RECORD_HEAD
        if out.size - start - RECORD_HEAD > MAX_RECORD:
            out.size = start
            with gil:
                raise OutputError(f"a record is past the limit of {MAX_RECORD >> 20} MiB")
        write_int(out.data + start, out.size - start - RECORD_HEAD)
        write_int(out.data + start + 4, key_size)
        return 0

    cdef int join(self, const Cell* columns, size_t count, Cell* text) except -1 nogil:
        self.joined.size = 0
        append_escaped(self.joined, columns, count)
        set_bytes(text, TEXT, self.joined.data, self.joined.size)
        return 0

    cdef int refuse_width(self, size_t width) except -1 with gil:
        names = ", ".join([name for name, _ in self.fields])
        raise OutputError(f"a row has {width} columns where the SequenceFile takes {len(self.fields)}: {names}")

    cdef int refuse_value(self, size_t field, const Cell* cell) except -1 with gil:
        name, type = self.fields[field]
        raise OutputError(f"{name}: {abridged(to_object(cell))} does not fit the type {type}")


cdef inline Py_ssize_t record_size(const uint8_t* p, size_t left) except -1 nogil:
    if left >= RECORD_HEAD and <uint32_t>read_int(p + 4) <= <uint32_t>read_int(p) <= left - RECORD_HEAD:
        return RECORD_HEAD + <size_t><uint32_t>read_int(p)
    with gil:
        raise ValueError("these are not whole records")


def size_of_records(bytearray records not None, size_t least):
    """Returns the size of the fewest leading records that make up `least` bytes."""
    cdef const uint8_t* data = records
    cdef size_t at = 0
    while at < least:
        at += record_size(data + at, len(records) - at)
    return at


def block_buffers(bytearray records not None):
    """Returns the number of records, and four buffers: their key lengths, keys, value lengths and values."""
    cdef Buffer key_lengths = Buffer(), keys = Buffer(), value_lengths = Buffer(), values = Buffer()
    cdef const uint8_t* p = records
    cdef const uint8_t* end = p + len(records)
    cdef size_t count = 0, key_size, value_size
    with nogil:
        while p < end:
            value_size = record_size(p, end - p) - RECORD_HEAD
            key_size = read_int(p + 4)
            value_size -= key_size
            append_vint(key_lengths, key_size)
            append_foreign(keys, p + RECORD_HEAD, key_size)
            append_vint(value_lengths, value_size)
            append_foreign(values, p + RECORD_HEAD + key_size, value_size)
            p += RECORD_HEAD + key_size + value_size
            count += 1
    return count, [key_lengths, keys, value_lengths, values]
