"""Rows as batches of columns. They come in row blocks, which are Buffers of whole records, for any core to take."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t

from mrcore._native.base.bits cimport load32, store32, unlikely
from mrcore._native.base.memory cimport append, append_foreign, room
from mrcore._native.columns.column_builder cimport NO_ROOM, ColumnWriter, add_usual
from mrcore._native.sort.merge cimport Merge
from mrcore._native.sort.records cimport SAME_KEY, append_record, read_record, value_of
from mrcore._native.values.cell_packing cimport pass_nones, unpack_cell, unpack_row
from mrcore._native.values.cells cimport INTEGER, NOTHING, OBJECT
from mrcore._native.values.py_values cimport to_object, unwrap_time

from mrcore._native.columns.model import Built
from mrcore.errors import OutputError, abridged

cdef enum:
    COPIED_TOGETHER = 16 << 10
    STRIP_CELLS = 512  # Rows are unpacked until they have this many, which stay in the first-level cache.


def fill_row_block(Merge rows not None, Buffer row_block not None, Py_ssize_t room_left, size_t row_weight):
    """Moves rows until they weigh `room_left`. Returns how many, and the room that is then left.

    A row weighs its packed size and `row_weight`.
    """
    cdef size_t count = 0
    with nogil:
        while room_left > 0 and rows.advance():
            append_record(row_block, SAME_KEY, rows.record)
            room_left -= rows.record.value_size + row_weight
            count += 1
    return count, room_left


@cython.final
cdef class ChunkRows:
    """The rows of a chunk, which must not change meanwhile. They lie just as they do in a row block."""

    cdef Buffer chunk
    cdef size_t taken

    def __init__(self, Buffer chunk not None):
        self.chunk = chunk

    def fill(self, Buffer row_block not None, Py_ssize_t room_left, size_t row_weight):
        """Does as `fill_row_block`."""
        cdef size_t count = 0, stop
        cdef uint32_t key_offset
        cdef Record record
        with nogil:
            while room_left > 0 and self.taken < self.chunk.size:
                # A copy fetches another core's cache lines far faster than a walk from record to record would.
                stop = min(self.taken + <size_t>COPIED_TOGETHER, self.chunk.size)
                append(row_block, self.chunk.data + self.taken, stop - self.taken)
                while room_left > 0 and self.taken < stop:
                    self.taken = read_record(self.chunk.data + self.taken, &key_offset, &record) - self.chunk.data
                    room_left -= record.value_size + row_weight
                    count += 1
                if self.taken > stop:
                    append(row_block, self.chunk.data + stop, self.taken - stop)
                else:
                    row_block.size -= stop - self.taken
        return count, room_left


cdef class RowTaker:
    def __cinit__(self, *arguments):
        self.cells = Buffer()

    cdef Cell* unpack(self, const Record* record, size_t kept) except NULL nogil:
        cdef const uint8_t* p = value_of(record)
        cdef Py_ssize_t width = unpack_row(p, p + record.value_size, self.cells, kept * self.width)
        if unlikely(width != self.width):
            take_width(self, width, self.rows + kept)
        return <Cell*>self.cells.data


cdef int take_width(RowTaker taker, size_t width, size_t rows_before) except -1 with gil:
    if taker.width >= 0:
        raise OutputError(f"output row {rows_before + 1} has {width} columns where {taker.width} are expected")
    taker.width = width
    return 0


@cython.final
cdef class SparseRows:
    """Holds rows that are mostly None. Each column has its other cells, packed, each after the number of its row."""

    cdef list columns
    cdef Buffer pointers
    cdef size_t rows_before
    cdef readonly size_t rows, size

    def __init__(self, size_t width, size_t rows_before):
        cdef void* pointer
        self.columns, self.pointers, self.rows_before = [Buffer() for _ in range(width)], Buffer(), rows_before
        for column in self.columns:
            pointer = <void*>column
            append_foreign(self.pointers, &pointer, sizeof(pointer))

    def add(self, Buffer row_block not None):
        cdef const uint8_t* p = row_block.data
        cdef Record record
        cdef uint32_t key_offset
        with nogil:
            while p < row_block.data + row_block.size:
                p = read_record(p, &key_offset, &record)
                self.add_row(value_of(&record), p)

    cdef int add_row(self, const uint8_t* p, const uint8_t* end) except -1 nogil:
        cdef void** columns = <void**>self.pointers.data
        cdef size_t width = self.pointers.size // sizeof(void*), column = 0, nones, size
        cdef Cell cell
        while p < end and column < width:
            if nones := pass_nones(&p, end):
                column += nones
                continue
            size = unpack_cell(p, &cell) - p
            append_numbered(<Buffer>columns[column], self.rows, p, size)
            p, column, self.size = p + size, column + 1, self.size + 4 + size
        self.rows += 1
        if unlikely(p < end or column != width):
            with gil:
                row = self.rows_before + self.rows
                raise OutputError(f"output row {row} does not have the {width} columns expected")
        return 0


cdef inline int append_numbered(Buffer cells, uint32_t row, const uint8_t* packed, size_t size) except -1 nogil:
    store32(room(cells, 4), row)
    cells.size += 4
    return append(cells, packed, size)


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

    def add(self, Buffer row_block not None, size_t offset):
        """Adds the rows from `offset` on, and returns where it stopped. That is early if indices have run out."""
        cdef const uint8_t* p = row_block.data + offset
        cdef const uint8_t* end = row_block.data + row_block.size
        cdef size_t most = 1 if self.has_dictionaries else 1 + STRIP_CELLS // (self.width + 1), count
        cdef Record record
        cdef uint32_t key_offset
        cdef Cell* cells = NULL
        with nogil:
            while p < end:
                count = 0
                while p < end and count < most:
                    p = read_record(p, &key_offset, &record)
                    cells, count = self.unpack(&record, count), count + 1
                if self.has_dictionaries and self.length and not self.has_room(cells):
                    break
                self.append_rows(cells, count)
                offset = p - row_block.data
        return offset

    def add_strip(self, SparseRows rows not None, size_t start, labels):
        """Adds all the rows of the columns from `start` on, which have these `labels`."""
        cdef void** writers = <void**>self.pointers.data
        cdef void** columns = <void**>rows.pointers.data + start
        cdef Py_ssize_t i
        self.labels = labels
        with nogil:
            for i in range(self.width):
                add_column(self, <ColumnWriter>writers[i], i, <Buffer>columns[i], rows)
        self.length += rows.rows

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

    cdef int append_rows(self, Cell* cells, size_t count) except -1 nogil:
        cdef void** writers = <void**>self.pointers.data
        cdef size_t rows_before = self.rows, width = self.width, column, row
        cdef Cell* cell
        for column in range(width):
            row = 0
            while row < count:
                cell = cells + row * width + column
                if cell.kind == (<ColumnWriter>writers[column]).usual_kind:
                    row += add_usual(<ColumnWriter>writers[column], cell, width, count - row)
                if row < count:
                    self.rows = rows_before + row
                    append_cell(self, <ColumnWriter>writers[column], column, cells + row * width + column)
                    row += 1
        self.rows, self.length = rows_before + count, self.length + count
        return 0

    cdef size_t size(self) noexcept nogil:
        cdef size_t size = 0
        cdef Py_ssize_t i
        for i in range(self.width):
            size += (<ColumnWriter>(<void**>self.pointers.data)[i]).size()
        return size

    cdef int refuse(self, size_t column, const Cell* cell) except -1 with gil:
        name, type = self.labels[column]
        cause = f"{abridged(to_object(cell))} does not fit the type {type}"
        remedy = "; use --type COLUMN:number" if cell.kind == INTEGER and type == "int64" else ""
        remedy = "; use --type COLUMN:text" if cell.kind == OBJECT and "<" in type else remedy
        raise OutputError(f"output row {self.rows + 1}, column {name}: {cause}{remedy}")


cdef inline int append_cell(Transposer to, ColumnWriter writer, size_t column, Cell* cell) except -1 nogil:
    if unlikely(cell.kind == OBJECT):
        unwrap_time(cell)
    return 0 if writer.add(cell) else to.refuse(column, cell)


cdef int add_column(Transposer to, ColumnWriter writer, size_t column, Buffer cells, SparseRows rows) except -1 nogil:
    cdef const uint8_t* p = cells.data
    cdef size_t next_row = 0, row
    cdef Cell cell
    while True:
        row = load32(p) if p < cells.data + cells.size else rows.rows
        to.rows, cell.kind = rows.rows_before + next_row, NOTHING
        if not writer.add_nulls(row - next_row):
            to.refuse(column, &cell)
        if row == rows.rows:
            return 0
        to.rows, next_row, p = rows.rows_before + row, row + 1, unpack_cell(p + 4, &cell)
        append_cell(to, writer, column, &cell)


cdef inline bint is_cramped(ColumnWriter writer) noexcept nogil:
    return writer.unpacker is not None and writer.unpacker.is_cramped


cdef inline bint is_out_of_indices(ColumnWriter writer, const Cell* cell) except -1 nogil:
    if writer.dictionary is None or writer.dictionary.values.length < writer.dictionary.limit:
        return is_cramped(writer) and not writer.unpacker.has_room()
    return cell.kind != NOTHING and writer.dictionary.index_of(cell) == NO_ROOM
