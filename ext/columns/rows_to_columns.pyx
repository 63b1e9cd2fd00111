"""Rows as batches of columns. They come in sheaves, which are Buffers of whole records, for any core to take."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t

from mrcore._native.base.bits cimport copy, get_varint, prefetch, prefetch_far, unlikely
from mrcore._native.base.memory cimport append_foreign, room
from mrcore._native.columns.column_builder cimport NO_ROOM, ColumnWriter
from mrcore._native.columns.value_unpacking cimport Unpacker
from mrcore._native.sort.merge cimport Merge
from mrcore._native.sort.records cimport SAME_KEY, append_record, read_record, value_of
from mrcore._native.values.cell_packing cimport unpack_cell
from mrcore._native.values.cells cimport NOTHING, OBJECT
from mrcore._native.values.py_values cimport to_object, unwrap_time

from mrcore._native.columns.model import Built
from mrcore.errors import OutputError, abridged

cdef enum:
    STRIP_ROWS = 128  # The cache lines at which this many rows are being read stay in the first-level cache.
    STRIP_BYTES = 512 << 10


def fill_sheaf(Buffer sheaf not None, Merge rows not None, Py_ssize_t room_left, size_t row_weight):
    """Moves rows until they weigh `room_left`. Returns how many, and the room that is then left.

    A row weighs its packed size and `row_weight`.
    """
    cdef size_t count = 0
    cdef Record record
    with nogil:
        while room_left > 0 and rows.advance():
            record = Record(value_of(rows.record), 0, rows.record.value_size)
            append_record(sheaf, SAME_KEY, &record)
            room_left -= rows.record.value_size + row_weight
            count += 1
    return count, room_left


cdef class RowTaker:
    def __cinit__(self, *arguments):
        self.cells = Buffer()

    cdef Cell* unpack(self, const Record* record) except NULL nogil:
        cdef const uint8_t* p = value_of(record)
        cdef const uint8_t* end = p + record.value_size
        cdef Cell* cell
        self.cells.size = 0
        while p < end:
            cell = <Cell*>room(self.cells, sizeof(Cell))
            p = unpack_cell(p, cell)
            self.cells.size += sizeof(Cell)
        if unlikely(<Py_ssize_t>(self.cells.size // sizeof(Cell)) != self.width):
            take_width(self, self.cells.size // sizeof(Cell))
        return <Cell*>self.cells.data


cdef int take_width(RowTaker taker, size_t width) except -1 with gil:
    if taker.width >= 0:
        raise OutputError(f"output row {taker.rows + 1} has {width} columns where {taker.width} are expected")
    taker.width = width
    return 0


@cython.final
cdef class Transposer(RowTaker):
    """Builds columns from rows of cells. `labels` has each column's name and type, for messages."""

    def __init__(self, writers, labels):
        cdef void* pointer
        self.writers, self.labels, self.width, self.pointers = list(writers), labels, len(writers), Buffer()
        for writer in self.writers:
            pointer = <void*><ColumnWriter?>writer
            append_foreign(self.pointers, &pointer, sizeof(pointer))
            self.has_dictionaries |= (<ColumnWriter>writer).dictionary is not None or is_cramped(writer)

    def add(self, Buffer sheaf not None, size_t offset):
        """Adds the rows from `offset` on, and returns where it stopped. That is early if indices have run out."""
        cdef const uint8_t* after
        cdef Record record
        cdef uint32_t novelty
        cdef Cell* cells
        with nogil:
            while offset < sheaf.size:
                after = read_record(sheaf.data + offset, &novelty, &record)
                cells = self.unpack(&record)
                if self.has_dictionaries and self.length and not self.has_room(cells):
                    break
                self.append_row(cells)
                offset = after - sheaf.data
        return offset

    def built(self):
        """Returns the batch so far, as a struct of the columns. It is valid until `clear`."""
        return Built(self.length, 0, [None], [writer.built() for writer in self.writers])

    def clear(self):
        self.length = 0
        for writer in self.writers:
            writer.clear()

    def take(self):
        """Returns a batch of flat columns for good."""
        built = Built(self.length, 0, [None], [writer.take() for writer in self.writers])
        self.length = 0
        return built

    cdef bint has_room(self, const Cell* cells) except -1 nogil:
        cdef void** writers = <void**>self.pointers.data
        cdef Py_ssize_t i
        for i in range(self.width):
            if is_out_of_indices(<ColumnWriter>writers[i], cells + i):
                return False
        return True

    cdef int append_row(self, Cell* cells) except -1 nogil:
        cdef void** writers = <void**>self.pointers.data
        cdef Py_ssize_t i
        for i in range(self.width):
            if unlikely(cells[i].kind == OBJECT):
                unwrap_time(cells + i)
            if not (<ColumnWriter>writers[i]).add(cells + i):
                self.refuse(i, cells + i)
        self.rows += 1
        self.length += 1
        return 0

    cdef size_t size(self) noexcept nogil:
        cdef size_t size = 0
        cdef Py_ssize_t i
        for i in range(self.width):
            size += (<ColumnWriter>(<void**>self.pointers.data)[i]).size()
        return size

    cdef int refuse(self, size_t column, const Cell* cell) except -1 with gil:
        name, type = self.labels[column]
        raise OutputError(
            f"output row {self.rows + 1}, column {name}: {abridged(to_object(cell))} does not fit the type {type}"
        )


cdef inline bint is_cramped(ColumnWriter writer) noexcept nogil:
    return writer.unpacker is not None and writer.unpacker.is_cramped


cdef inline bint is_out_of_indices(ColumnWriter writer, const Cell* cell) except -1 nogil:
    if writer.dictionary is None or writer.dictionary.values.length < writer.dictionary.limit:
        return is_cramped(writer) and not writer.unpacker.has_room()
    return cell.kind != NOTHING and writer.dictionary.index_of(cell) == NO_ROOM


@cython.final
cdef class RowUnpacker:
    """Does as a Transposer, for rows whose one cell is a packed struct of all the columns."""

    cdef Unpacker columns
    cdef Buffer strip
    cdef public uint64_t rows

    def __init__(self, Unpacker columns not None):
        self.columns, self.strip = columns, Buffer()

    def add_from(self, Merge rows not None, size_t limit):
        """Adds records' values until the batch has about `limit` bytes or no room. Returns False at their end."""
        cdef const uint8_t* starts[STRIP_ROWS]
        cdef size_t[STRIP_ROWS] offsets
        cdef size_t most = 1 if self.columns.is_cramped else STRIP_ROWS, count = 1, filled, size, i
        with nogil:
            while count and self.has_room() and self.columns.size() < limit:
                count = filled = 0
                while count < most and filled < STRIP_BYTES and rows.advance():
                    size = rows.record.value_size
                    if unlikely(filled + size > self.strip.capacity):
                        self.strip.size = filled
                        room(self.strip, size)
                    copy(self.strip.data + filled, value_of(rows.record), size)
                    # The run's next record is wanted many rows later, and may be longer than the merge fetches.
                    prefetch(value_of(rows.record) + size + 64)
                    prefetch(value_of(rows.record) + 2 * size + 64)
                    prefetch_far(value_of(rows.record) + size + 448)
                    offsets[count] = filled
                    count, filled = count + 1, filled + size
                for i in range(count):
                    starts[i] = self.packed_in(self.strip.data + offsets[i])
                self.columns.unpack(starts, count, 1)
        return count != 0

    cdef inline bint has_room(self) noexcept nogil:
        return not self.columns.is_cramped or not self.columns.length or self.columns.has_room()

    cdef inline const uint8_t* packed_in(self, const uint8_t* cell) noexcept nogil:
        cdef uint64_t size
        return get_varint(cell + 1, &size) if cell[0] != NOTHING else self.columns.null.data

    def add(self, Buffer sheaf not None, size_t offset):
        cdef const uint8_t* starts[STRIP_ROWS]
        cdef const uint8_t* p = sheaf.data + offset
        cdef const uint8_t* end = sheaf.data + sheaf.size
        cdef size_t most = 1 if self.columns.is_cramped else STRIP_ROWS, count
        cdef Record record
        cdef uint32_t novelty
        with nogil:
            while p < end and self.has_room():
                count = 0
                while p < end and count < most:
                    prefetch_far(p + 2048)
                    p = read_record(p, &novelty, &record)
                    starts[count] = self.packed_in(value_of(&record))
                    count += 1
                self.columns.unpack(starts, count, 1)
        return p - sheaf.data

    @property
    def size(self):
        return self.columns.size()

    def built(self):
        return self.columns.built()

    def clear(self):
        self.columns.clear()
