"""Expression nodes: columns, constants, None, days and logic."""

cimport cython
from libc.stdint cimport int64_t, uint8_t

from mrcore._native.base.bits cimport likely
from mrcore._native.base.memory cimport Arena, take
from mrcore._native.rows.batch cimport BATCH_ROWS, NO_COLUMN, column_of, settle, vector_in
from mrcore._native.rows.vectors cimport INTEGERS, expand
from mrcore._native.values.cells cimport (
    BOOL,
    BYTES,
    DATE,
    DECIMAL,
    INTEGER,
    NOTHING,
    TIMESTAMP,
    ZONED,
    day_of,
    set_bytes,
    set_exact,
    set_time,
)
from mrcore._native.values.py_values cimport to_cell, to_object

from mrcore.errors import abridged


cdef class Node:
    def __cinit__(self, str label, *arguments, **options):
        self.label, self.storage, self.vector_storage, self.blank_with = label, Buffer(), Buffer(), NO_COLUMN
        # Most nodes use one of these or neither, and a table may have thousands of columns.
        self.storage.clear(0)
        self.vector_storage.clear(0)

    cdef int compute(self, Batch batch) except -1 nogil:
        with gil:
            raise NotImplementedError(type(self).__name__)

    cdef int compute_vector(self, Batch batch) except -1 nogil:
        return 0

    cdef int refuse(self, Batch batch, size_t row, const Cell* value, const char* problem) except -1 with gil:
        batch.reject(row, f"{self.label}: {abridged(to_object(value))} {problem.decode()}")
        self.cells[row].kind = NOTHING
        return 0


def value_of(Node node not None):
    """Works out a node that has no column in it. Raises BadRecord if that fails."""
    cdef Batch batch = Batch(0, False)
    batch.count = batch.serial = 1
    cdef const Cell* cells = evaluate(node, batch)
    settle(batch)
    return to_object(cells)


@cython.final
cdef class Nodes:
    def __init__(self, nodes):
        self.nodes = list(nodes)
        self.count = len(self.nodes)
        self.pointers = Buffer(2 * self.count * sizeof(void*))
        self.columns = <Cell**>self.pointers.data + self.count
        self.vectors, self.spare_cells, self.blank_with = Buffer(), Buffer(), Buffer(self.count * sizeof(int))
        for i, node in enumerate(self.nodes):
            (<void**>self.pointers.data)[i] = <void*><Node?>node
            (<int*>self.blank_with.data)[i] = (<Node>node).blank_with

    cdef int evaluate(self, Batch batch) except -1 nogil:
        cdef void** nodes = <void**>self.pointers.data
        cdef const int* blank_with = <int*>self.blank_with.data
        cdef const uint8_t* is_filled = batch.is_filled
        cdef Cell* nones = <Cell*>batch.nones.data
        cdef Cell** columns = self.columns
        cdef size_t i
        for i in range(self.count):
            columns[i] = nones if is_filled and not is_filled[blank_with[i]] else evaluate(<Node>nodes[i], batch)
        return 0

    cdef int check(self, Batch batch) except -1 nogil:
        cdef void** nodes = <void**>self.pointers.data
        cdef const int* blank_with = <int*>self.blank_with.data
        cdef const uint8_t* is_filled = batch.is_filled
        cdef size_t i
        for i in range(self.count):
            if (not is_filled or is_filled[blank_with[i]]) and not vector_of(<Node>nodes[i], batch).form:
                evaluate(<Node>nodes[i], batch)
        return 0

    cdef int evaluate_lazily(self, Batch batch, Columns* columns) except -1 nogil:
        cdef void** nodes = <void**>self.pointers.data
        cdef Vector* vectors = <Vector*>room(self.vectors, self.count * sizeof(Vector))
        cdef Cell* spare = <Cell*>room(self.spare_cells, self.count * batch.capacity * sizeof(Cell))
        cdef size_t i
        for i in range(self.count):
            vectors[i] = vector_of(<Node>nodes[i], batch)[0]
            self.columns[i] = spare + i * batch.capacity if vectors[i].form else evaluate(<Node>nodes[i], batch)
        columns[0] = Columns(self.columns, vectors)
        return 0


@cython.final
cdef class InputColumn(Node):
    """Gives a column of the batch, without copying it."""

    cdef size_t column

    def __init__(self, label, size_t column):
        self.column, self.cells = column, <Cell*>self.storage.data  # It needs no cells of its own.
        self.blank_with = column

    cdef int compute(self, Batch batch) except -1 nogil:
        self.cells = column_of(batch, self.column)
        expand(vector_in(batch, self.column), batch.rows, batch.count, self.cells)
        return 0

    cdef int compute_vector(self, Batch batch) except -1 nogil:
        self.vector = vector_in(batch, self.column)[0]
        return 0


@cython.final
cdef class Constant(Node):
    cdef Arena arena
    cdef Vector repeated

    def __init__(self, label, value):
        self.arena, self.cells = Arena(), <Cell*>room(self.storage, BATCH_ROWS * sizeof(Cell))
        to_cell(value, self.cells, self.arena)
        for row in range(1, BATCH_ROWS):
            self.cells[row] = self.cells[0]
        if self.cells.kind in (INTEGER, DECIMAL) and self.cells.number == self.cells.ticks:
            repeat(&self.repeated, self.cells, own_numbers(self))

    cdef int compute(self, Batch batch) except -1 nogil:
        return 0

    cdef int compute_vector(self, Batch batch) except -1 nogil:
        self.vector = self.repeated
        return 0


cdef void repeat(Vector* vector, const Cell* number, int64_t* numbers) noexcept nogil:
    cdef size_t row
    for row in range(<size_t>BATCH_ROWS):
        numbers[row] = number.ticks
    vector.form, vector.kind, vector.scale, vector.data = INTEGERS, number.kind, number.scale, <uint8_t*>numbers


cdef class OfEach(Node):
    def __init__(self, label, Node operand not None):
        self.operand = operand

    cdef int compute(self, Batch batch) except -1 nogil:
        cdef const Cell* values = evaluate(self.operand, batch)
        cdef size_t i
        for i in range(batch.count):
            self.cells[batch.rows[i]] = values[batch.rows[i]]
            self.change(&self.cells[batch.rows[i]], batch)
        return 0

    cdef int change(self, Cell* cell, Batch batch) except -1 nogil:
        with gil:
            raise NotImplementedError(type(self).__name__)


@cython.final
cdef class IsNull(OfEach):
    cdef int change(self, Cell* cell, Batch batch) except -1 nogil:
        set_exact(cell, BOOL, cell.kind == NOTHING, 0)
        return 0


@cython.final
cdef class BoolsApart(OfEach):
    """Gives a key in which true and false are not 1 and 0. It makes them bytes, which JSON does not have."""

    cdef int change(self, Cell* cell, Batch batch) except -1 nogil:
        cdef uint8_t* byte
        if cell.kind == BOOL:
            byte = take(batch.arena, 1)
            byte[0] = cell.number != 0
            set_bytes(cell, BYTES, byte, 1)
        return 0


@cython.final
cdef class Day(Node):
    cdef Node time

    def __init__(self, label, Node time not None):
        self.time = time

    cdef int compute(self, Batch batch) except -1 nogil:
        cdef Cell* times = evaluate(self.time, batch)
        cdef size_t i, row
        for i in range(batch.count):
            row = batch.rows[i]
            if times[row].kind == TIMESTAMP or times[row].kind == ZONED:
                set_time(&self.cells[row], DATE, day_of(times[row].ticks), 0)
            elif times[row].kind == DATE or times[row].kind == NOTHING:
                self.cells[row] = times[row]
            else:
                self.refuse(batch, row, &times[row], "is not a timestamp; read it as one with --type COLUMN:datetime")
        return 0


@cython.final
cdef class Presence(Node):
    """Gives 1 where there is a value, 0 where there is None."""

    cdef Node operand
    cdef Vector ones

    def __init__(self, label, Node operand not None):
        cdef Cell one
        set_exact(&one, INTEGER, 1, 0)
        repeat(&self.ones, &one, own_numbers(self))
        self.operand = operand

    cdef int compute(self, Batch batch) except -1 nogil:
        cdef Cell* values = evaluate(self.operand, batch)
        cdef size_t i
        for i in range(batch.count):
            set_exact(&self.cells[batch.rows[i]], INTEGER, values[batch.rows[i]].kind != NOTHING, 0)
        return 0

    cdef int compute_vector(self, Batch batch) except -1 nogil:
        if vector_of(self.operand, batch).form or not has_none(evaluate(self.operand, batch), batch):
            self.vector = self.ones
        return 0


cdef inline bint has_none(const Cell* cells, Batch batch) noexcept nogil:
    cdef size_t i
    for i in range(batch.count):
        if cells[batch.rows[i]].kind == NOTHING:
            return True
    return False


@cython.final
cdef class Logic(Node):
    """Applies a truth table to two operands. Bit 2 * left + right of `table` is the result."""

    cdef Node left, right
    cdef int table

    def __init__(self, label, int table, Node left not None, Node right not None):
        self.table, self.left, self.right = table, left, right

    cdef int compute(self, Batch batch) except -1 nogil:
        cdef Cell* left = evaluate(self.left, batch)
        cdef Cell* right = evaluate(self.right, batch)
        cdef size_t i, row
        cdef int bit
        for i in range(batch.count):
            row = batch.rows[i]
            if likely(left[row].kind <= BOOL and right[row].kind <= BOOL):
                bit = 2 * (left[row].kind & <int>left[row].number) + (right[row].kind & <int>right[row].number)
                set_exact(&self.cells[row], BOOL, self.table >> bit & 1, 0)
            else:
                self.refuse(batch, row, &left[row] if left[row].kind > BOOL else &right[row], "is not True or False")
        return 0
