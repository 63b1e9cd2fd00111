"""Finding what columns hold, so that their types can be chosen."""

cimport cython
from libc.stdint cimport int64_t, uint8_t

from mrcore._native.base.bits cimport int128_t, uint128_t, unlikely
from mrcore._native.base.memory cimport Buffer
from mrcore._native.columns.rows_to_columns cimport STEP_ROWS, RowTaker
from mrcore._native.rows.batch cimport Batch
from mrcore._native.rows.expressions cimport Node, evaluate
from mrcore._native.sort.merge cimport Merge
from mrcore._native.sort.records cimport Record, value_of
from mrcore._native.values.cell_packing cimport NONES, pass_nones, unpack_cell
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
from mrcore._native.values.py_values cimport unwrap_time

from mrcore._native.columns.model import ColumnStatistics

cdef struct Seen:
    int kinds  # There is a bit for each Kind seen.
    int scale, whole_digits
    int128_t least, greatest
    size_t longest, values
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
        with nogil:
            for _ in range(STEP_ROWS):
                if not rows.advance():
                    with gil:
                        return False
                if unlikely(not self.rows or not self.note_row(rows.record)):
                    self.unpack(rows.record, 0)  # This takes the first row's width, and refuses any other.
                    with gil:
                        self.seen.extend(bytes(<object>(self.width * sizeof(Seen) - self.seen.size)))
                    self.note_row(rows.record)
                self.rows += 1
        return True

    cdef inline bint note_row(self, const Record* record) except -1 nogil:
        """Passes over Nones in bulk. Returns False if the row has another width."""
        cdef const uint8_t* p = value_of(record)
        cdef const uint8_t* end = p + record.value_size
        cdef Py_ssize_t column = 0
        cdef Cell cell
        while p < end and column < self.width:
            if p[0] == NOTHING or p[0] == NONES:
                column += pass_nones(&p, end)
            else:
                p = unpack_cell(p, &cell)
                note(<Seen*>self.seen.data + column, &cell)
                (<Seen*>self.seen.data)[column].values += 1
                column += 1
        return p == end and column == self.width

    def statistics(self):
        cdef Seen* seen = <Seen*>self.seen.data
        for column in range(self.width):
            seen[column].kinds |= (seen[column].values < self.rows) << NOTHING
        return [statistics_of(seen + column) for column in range(self.width)]


@cython.final
cdef class Surveyed(Node):
    """Gives its operand's cells as they are, and notes what they hold."""

    cdef Node operand
    cdef Seen seen
    cdef bint in_detail  # Otherwise only the values' types are noted.

    def __init__(self, label, Node operand not None, bint in_detail):
        self.operand, self.in_detail = operand, in_detail

    def statistics(self):
        return statistics_of(&self.seen)

    cdef int compute(self, Batch batch) except -1 nogil:
        cdef const Cell* cell
        cdef size_t i
        self.cells = evaluate(self.operand, batch)
        for i in range(batch.count):
            cell = self.cells + batch.rows[i]
            if not self.in_detail and cell.kind != OBJECT:
                self.seen.kinds |= 1 << cell.kind
            else:
                note(&self.seen, cell)
        return 0


cdef inline int note(Seen* seen, const Cell* cell) except -1 nogil:
    cdef size_t i, length
    cdef Cell unwrapped
    if unlikely(cell.kind == OBJECT):
        unwrapped, cell = cell[0], &unwrapped
        unwrap_time(&unwrapped)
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
    return 0


cdef object statistics_of(const Seen* seen):
    return ColumnStatistics(
        frozenset([kind_name(kind) for kind in range(<int>NOTHING + 1, <int>OBJECT + 1) if seen.kinds & 1 << kind]),
        seen.least,
        seen.greatest,
        seen.whole_digits,
        seen.scale,
        seen.longest,
        seen.ends_in_nul,
        seen.has_nanoseconds,
        0 if seen.offsets_differ else seen.offset,
        seen.kinds & 1 << NOTHING != 0,
    )
