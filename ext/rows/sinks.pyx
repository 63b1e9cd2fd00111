"""Output rows as tab-separated text or as packed records, and packed records as input."""

cimport cython
from libc.stdint cimport uint8_t

from mrcore._native.base.bits cimport put_varint_before
from mrcore._native.base.memory cimport Arena, append_byte, append_foreign, keep, room
from mrcore._native.rows.batch cimport Batch, Source, column_of
from mrcore._native.sort.merge cimport Merge
from mrcore._native.sort.records cimport MAX_HEADER, SAME_KEY, Record, append_record, put_header, value_of
from mrcore._native.values.cell_packing cimport pack_cell, pack_nones, packed_bound, put_cell, unpack_row
from mrcore._native.values.cell_printing cimport append_escaped
from mrcore._native.values.cells cimport BYTES, NOTHING, set_bytes
from mrcore._native.values.py_values cimport to_cell

cdef enum:
    BATCH_BYTES = 256 << 10


cdef class Sink:
    def write_row(self, Buffer out not None, values):
        """Appends one row of Python values."""
        cdef Buffer cells = Buffer(len(values) * sizeof(Cell))
        cdef Arena arena = Arena()
        for i, value in enumerate(values):
            to_cell(value, <Cell*>cells.data + <size_t>i, arena)
        self.write(out, <Cell*>cells.data, len(values))

    cdef int write(self, Buffer out, const Cell* row, size_t width) except -1 nogil:
        with gil:
            raise NotImplementedError(type(self).__name__)

    cdef int write_sparse(
        self, Buffer out, const Cell* row, size_t width, const uint32_t* places, size_t count
    ) except -1 nogil:
        return self.write(out, row, width)

    cdef bint write_all(
        self, Buffer out, Cell** columns, size_t width, const uint16_t* rows, size_t count
    ) except -1 nogil:
        return False


@cython.final
cdef class TextSink(Sink):
    cdef int write(self, Buffer out, const Cell* row, size_t width) except -1 nogil:
        append_escaped(out, row, width)
        return append_byte(out, c"\n")


@cython.final
cdef class PackedSink(Sink):
    """Writes each row as a record with no key, whose value is its packed cells."""

    cdef Buffer packed

    def __init__(self):
        self.packed = Buffer()

    cdef int write(self, Buffer out, const Cell* row, size_t width) except -1 nogil:
        cdef size_t bound = MAX_HEADER, i
        for i in range(width):
            bound += packed_bound(row + i)
        cdef uint8_t* start = put_header(room(out, bound), SAME_KEY, 0, 0)
        cdef uint8_t* p = start
        for i in range(width):
            p = put_cell(p, row + i)
        out.size = put_varint_before(start - 1, p - start, p - start) - out.data  # A header ends with the value's size.
        return 0

    cdef int write_sparse(
        self, Buffer out, const Cell* row, size_t width, const uint32_t* places, size_t count
    ) except -1 nogil:
        cdef size_t done = 0, i
        self.packed.size = 0
        for i in range(count):
            # A row's size decides where row groups end, so it must not depend on the other rows of its batch.
            if row[places[i]].kind != NOTHING:
                pack_nones(self.packed, places[i] - done)
                pack_cell(self.packed, &row[places[i]])
                done = places[i] + 1
        pack_nones(self.packed, width - done)
        return append_value(out, self.packed.data, self.packed.size)


@cython.final
cdef class UnreadSink(Sink):
    """Writes what a PackedSink would, for the rows of an UnreadSource."""

    cdef int write(self, Buffer out, const Cell* row, size_t width) except -1 nogil:
        return append_value(out, row.data, row.size)


cdef inline int append_value(Buffer out, const uint8_t* value, size_t size) except -1 nogil:
    cdef Record record = Record(value, 0, size)
    return append_record(out, SAME_KEY, &record)


@cython.final
cdef class UnreadSource(Source):
    """Gives each row that a PackedSink wrote as one cell of bytes. Their origins count on from `first_number`."""

    cdef Merge records
    cdef uint64_t number

    def __init__(self, Merge records not None, uint64_t first_number):
        self.records, self.number, self.width = records, first_number, 1

    cdef Py_ssize_t read(self, Batch batch) except -1 nogil:
        cdef size_t rows = 0, size
        while rows < batch.capacity and batch.arena.taken < BATCH_BYTES and self.records.advance():
            size = self.records.record.value_size
            set_bytes(column_of(batch, 0) + rows, BYTES, keep(batch.arena, value_of(self.records.record), size), size)
            batch.origins[rows] = self.number
            self.progress, self.number, rows = self.progress + size, self.number + 1, rows + 1
        return rows


@cython.final
cdef class PackedSource(Source):
    """Reads the rows that a PackedSink wrote. Their origins count on from `first_number`."""

    cdef Merge records
    cdef size_t fields
    cdef Buffer picks, row
    cdef uint64_t number

    def __init__(self, Merge records not None, size_t fields, picks, uint64_t first_number):
        cdef size_t field
        self.records, self.fields, self.number = records, fields, first_number
        self.picks, self.row = Buffer(), Buffer(fields * sizeof(Cell))
        for field in picks:
            append_foreign(self.picks, &field, sizeof(size_t))
        self.width = len(picks)

    cdef Py_ssize_t read(self, Batch batch) except -1 nogil:
        cdef Cell* row
        cdef const uint8_t* p
        cdef const uint8_t* end
        cdef size_t rows = 0, fields, i
        while rows < batch.capacity and batch.arena.taken < BATCH_BYTES and self.records.advance():
            p = keep(batch.arena, value_of(self.records.record), self.records.record.value_size)
            end = p + self.records.record.value_size
            self.progress += end - p
            fields = unpack_row(p, end, self.row, 0)
            row = <Cell*>self.row.data
            batch.origins[rows] = self.number
            if fields != self.fields:
                for i in range(self.fields):
                    row[i].kind = NOTHING
                with gil:
                    batch.reject(rows, f"{fields} columns where {self.fields} are expected")
            for i in range(self.width):
                column_of(batch, i)[rows] = row[(<size_t*>self.picks.data)[i]]
            self.number += 1
            rows += 1
        return rows
