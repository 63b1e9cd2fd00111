"""The rows that a PackedSink wrote, as columns: a survey to find their types, and then the columns themselves."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t

from mrcore._native.base.bits cimport int128_t, uint128_t, unlikely
from mrcore._native.base.memory cimport Buffer, append_foreign, room
from mrcore._native.columns.column_builder cimport NO_ROOM, ColumnWriter, unwrap_time
from mrcore._native.sort.merge cimport Merge
from mrcore._native.sort.records cimport Record, value_of
from mrcore._native.values.cell_packing cimport unpack_cell
from mrcore._native.values.cells cimport (
    BYTES,
    MAX_DIGITS,
    NOTHING,
    OBJECT,
    POWERS_OF_TEN,
    TEXT,
    TIMESTAMP,
    ZONED,
    Cell,
    is_exact,
    kind_name,
    magnitude,
)
from mrcore._native.values.py_values cimport to_object

from mrcore._native.columns.model import Built, Findings
from mrcore.errors import OutputError, abridged

cdef enum:
    STEP_ROWS = 1 << 18  # After this many rows, Python gets a chance to stop.


cdef class RowTaker:
    cdef Buffer cells
    cdef Py_ssize_t width  # This is -1 until the first row shows the width.
    cdef uint64_t rows

    def __cinit__(self, *arguments):
        self.cells = Buffer()

    cdef inline Cell* unpack(self, const Record* record) except NULL nogil:
        cdef const uint8_t* p = value_of(record)
        cdef const uint8_t* end = p + record.value_size
        cdef Cell* cell
        self.cells.size = 0
        while p < end:
            cell = <Cell*>room(self.cells, sizeof(Cell))
            p = unpack_cell(p, cell)
            if unlikely(cell.kind == OBJECT):
                unwrap_time(cell)
            self.cells.size += sizeof(Cell)
        if unlikely(<Py_ssize_t>(self.cells.size // sizeof(Cell)) != self.width):
            self.take_width(self.cells.size // sizeof(Cell))
        return <Cell*>self.cells.data

    cdef int take_width(self, size_t width) except -1 with gil:
        if self.width >= 0:
            raise OutputError(f"output row {self.rows + 1} has {width} columns where {self.width} are expected")
        self.width = width
        return 0


cdef struct Seen:
    int kinds  # There is a bit for each Kind seen.
    int scale, whole_digits
    int128_t least, greatest
    size_t longest
    bint ends_in_nul, has_nanoseconds, offsets_differ
    int64_t offset


@cython.final
cdef class Survey(RowTaker):
    """Notes what each column holds. `width` is the number of columns, or None if it is not known."""

    cdef Buffer seen

    def __init__(self, width):
        self.width, self.seen = -1 if width is None else width, Buffer()
        self.seen.extend(bytes((width or 0) * sizeof(Seen)))

    def step(self, Merge rows not None):
        """Looks at some rows. Returns False once there are no more."""
        cdef Cell* cells
        cdef Py_ssize_t column
        with nogil:
            for _ in range(STEP_ROWS):
                if not rows.advance():
                    with gil:
                        return False
                cells = self.unpack(rows.record)
                if unlikely(not self.rows and not self.seen.size):
                    with gil:
                        self.seen.extend(bytes(<object>(self.width * sizeof(Seen))))
                for column in range(self.width):
                    note(<Seen*>self.seen.data + column, cells + column)
                self.rows += 1
        return True

    def findings(self):
        return [findings_of(<Seen*>self.seen.data + column) for column in range(self.width)]


cdef inline void note(Seen* seen, const Cell* cell) noexcept nogil:
    cdef size_t i, length
    if is_exact(cell):
        seen.least, seen.greatest = min(seen.least, cell.number), max(seen.greatest, cell.number)
        seen.scale = max(seen.scale, cell.scale)
        while (
            seen.whole_digits + cell.scale < MAX_DIGITS
            and magnitude(cell.number) >= <uint128_t>POWERS_OF_TEN[seen.whole_digits + cell.scale]
        ):
            seen.whole_digits += 1
    elif cell.kind == TEXT or cell.kind == BYTES:
        length = cell.size
        if length > seen.longest and cell.kind == TEXT:
            for i in range(cell.size):
                length -= cell.data[i] & 0xC0 == 0x80
        seen.longest = max(seen.longest, length)
        seen.ends_in_nul |= cell.size != 0 and not cell.data[cell.size - 1]
    elif cell.kind == TIMESTAMP or cell.kind == ZONED:
        seen.has_nanoseconds |= cell.scale % 1000 != 0
        seen.offsets_differ |= seen.kinds & 1 << ZONED != 0 and cell.zone != seen.offset
        seen.offset = cell.zone
    seen.kinds |= 1 << cell.kind


cdef object findings_of(const Seen* seen):
    return Findings(
        frozenset([kind_name(kind) for kind in range(<int>NOTHING + 1, <int>OBJECT + 1) if seen.kinds & 1 << kind]),
        seen.least,
        seen.greatest,
        seen.whole_digits,
        seen.scale,
        seen.longest,
        seen.ends_in_nul,
        seen.has_nanoseconds,
        0 if seen.offsets_differ else seen.offset,
    )


@cython.final
cdef class Transposer(RowTaker):
    """Builds batches of columns from rows. `labels` has each column's name and type, for messages."""

    cdef list writers
    cdef object labels
    cdef Buffer pointers
    # The first bounds the batch's size. The second is a row's size without variable-length data.
    cdef size_t size_bound, fixed_size
    cdef bint has_dictionaries
    cdef bint is_waiting  # This is true if the current row belongs to the next batch.
    cdef readonly size_t length
    cdef readonly bint is_full

    def __init__(self, writers, labels):
        cdef void* pointer
        self.writers, self.labels, self.width, self.pointers = list(writers), labels, len(writers), Buffer()
        for writer in self.writers:
            pointer = <void*><ColumnWriter?>writer
            append_foreign(self.pointers, &pointer, sizeof(pointer))
            self.fixed_size += (<ColumnWriter>writer).storage.width + 1
            self.has_dictionaries |= (<ColumnWriter>writer).dictionary is not None

    def step(self, Merge rows not None, size_t limit):
        """Adds some rows, stopping if the batch `is_full` at about `limit` bytes. Returns False at the end."""
        cdef Cell* cells
        with nogil:
            for _ in range(STEP_ROWS):
                if not self.is_waiting and not rows.advance():
                    with gil:
                        return False
                cells = self.unpack(rows.record)
                self.is_waiting = self.is_full = self.length > 0 and self.has_dictionaries and not self.has_room(cells)
                if not self.is_full:
                    self.append_row(cells)
                    self.size_bound += self.fixed_size + (1 + 4 * self.has_dictionaries) * rows.record.value_size
                    self.is_full = self.size_bound >= limit and self.measure() >= limit
                if self.is_full:
                    break
        return True

    def take(self):
        """Returns the batch so far, as a struct of the columns."""
        built = Built(self.length, 0, [None], [writer.take() for writer in self.writers])
        self.length, self.size_bound, self.is_full = 0, 0, False
        return built

    cdef bint has_room(self, const Cell* cells) except -1 nogil:
        cdef void** writers = <void**>self.pointers.data
        cdef Py_ssize_t i
        for i in range(self.width):
            if is_out_of_indices(<ColumnWriter>writers[i], cells + i):
                return False
        return True

    cdef inline int append_row(self, const Cell* cells) except -1 nogil:
        cdef void** writers = <void**>self.pointers.data
        cdef Py_ssize_t i
        for i in range(self.width):
            if not (<ColumnWriter>writers[i]).add(cells + i):
                self.refuse(i, cells + i)
        self.rows += 1
        self.length += 1
        return 0

    cdef size_t measure(self) noexcept nogil:
        """Returns the batch's size. That is too slow for every row, so it waits until the bound reaches the limit."""
        cdef Py_ssize_t i
        self.size_bound = 0
        for i in range(self.width):
            self.size_bound += (<ColumnWriter>(<void**>self.pointers.data)[i]).size()
        return self.size_bound

    cdef int refuse(self, size_t column, const Cell* cell) except -1 with gil:
        name, type = self.labels[column]
        raise OutputError(
            f"output row {self.rows + 1}, column {name}: {abridged(to_object(cell))} does not fit the type {type}"
        )


cdef inline bint is_out_of_indices(ColumnWriter writer, const Cell* cell) except -1 nogil:
    if writer.dictionary is None or writer.dictionary.values.length < writer.dictionary.limit:
        return False
    return cell.kind != NOTHING and writer.dictionary.index_of(cell) == NO_ROOM
