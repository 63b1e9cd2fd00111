"""Expression nodes that give True or False. None counts as false, and equals only itself."""

cimport cython
from libc.math cimport isnan
from libc.stdint cimport uint64_t

from mrcore._native.base.bits cimport compare_bytes, likely
from mrcore._native.base.memory cimport Arena, Buffer, append_foreign
from mrcore._native.keys.cell_comparison cimport compare_cells
from mrcore._native.keys.py_keys cimport append_cell_key
from mrcore._native.rows.batch cimport Batch
from mrcore._native.rows.expressions cimport Node, evaluate
from mrcore._native.values.cells cimport BOOL, FLOAT, NOTHING, OBJECT, TEXT, Cell, kind_name, set_exact
from mrcore._native.values.py_values cimport to_cell

from mrcore._native.keys.py_keys import encode_key

# A comparison has one of these outcomes. COMPARISONS lists those that make each operator true.
cdef enum:
    LESS = 1
    EQUAL = 2
    GREATER = 4
    UNORDERED = 8

COMPARISONS = {
    "<": LESS,
    "<=": LESS | EQUAL,
    "==": EQUAL,
    "!=": LESS | GREATER | UNORDERED,
    ">=": GREATER | EQUAL,
    ">": GREATER,
}


cdef inline bint are_comparable(const Cell* a, const Cell* b) noexcept nogil:
    if a.kind == b.kind or a.kind == OBJECT or b.kind == OBJECT:
        return True
    return BOOL <= a.kind <= FLOAT and BOOL <= b.kind <= FLOAT


cdef int refuse_pair(Node node, Batch batch, size_t row, const Cell* value, int other_kind) except -1 with gil:
    """Rejects a row whose types cannot be compared. Otherwise a filter might silently drop every row."""
    kind, other = kind_name(value.kind), kind_name(other_kind)
    problem = f"is of type {kind}, but is compared with type {other}; declare or cast its type".encode()
    return node.refuse(batch, row, value, problem)


@cython.final
cdef class Comparison(Node):
    cdef Node left, right
    cdef int accepted
    cdef bint mixed
    cdef Buffer scratch

    def __init__(self, label, operator, Node left not None, Node right not None, bint mixed):
        """With `mixed`, a side may hold several types, and values of different types are simply unequal."""
        self.left, self.right, self.mixed = left, right, mixed
        self.accepted = COMPARISONS[operator]
        self.scratch = Buffer()

    cdef int compute(self, Batch batch) except -1 nogil:
        cdef Cell* left = evaluate(self.left, batch)
        cdef Cell* right = evaluate(self.right, batch)
        cdef const Cell* a
        cdef const Cell* b
        cdef bint equality = self.accepted == EQUAL or self.accepted & UNORDERED
        cdef size_t i, row
        cdef int outcome
        for i in range(batch.count):
            row = batch.rows[i]
            a, b = &left[row], &right[row]
            if a.kind == TEXT and b.kind == TEXT and not b.size:
                outcome = EQUAL << (a.size != 0)
            elif a.kind == NOTHING or b.kind == NOTHING:
                outcome = EQUAL if equality and a.kind == b.kind else UNORDERED
            elif a.kind == FLOAT and isnan(a.real) or b.kind == FLOAT and isnan(b.real):
                outcome = UNORDERED
            elif likely(are_comparable(a, b)):
                outcome = 1 << compare_cells(a, b, self.scratch) + 1
            elif self.mixed:
                outcome = UNORDERED
            else:
                refuse_pair(self, batch, row, a, b.kind)
                continue
            set_exact(&self.cells[row], BOOL, outcome & self.accepted != 0, 0)
        return 0


@cython.final
cdef class Membership(Node):
    cdef Node operand
    cdef Buffer members  # This holds the members' encoded keys, sorted.
    cdef Buffer bounds
    cdef Buffer scratch
    cdef size_t count
    cdef Cell model  # This has a member's kind if all members are comparable with it, and is otherwise an OBJECT.

    def __init__(self, label, Node operand not None, members, bint mixed):
        cdef uint64_t end = 0
        cdef Cell cell
        self.operand = operand
        self.members, self.bounds, self.scratch = Buffer(), Buffer(), Buffer()
        append_foreign(self.bounds, &end, 8)
        for key in sorted({encode_key((member,)) for member in members}):
            self.members.extend(key)
            end = self.members.size
            append_foreign(self.bounds, &end, 8)
            self.count += 1
        arena = Arena()
        self.model.kind = OBJECT
        for member in members:
            to_cell(member, &cell, arena)
            if cell.kind != NOTHING:
                mixed = mixed or not are_comparable(&cell, &self.model)
                self.model.kind = cell.kind
        if mixed:
            self.model.kind = OBJECT

    cdef int compute(self, Batch batch) except -1 nogil:
        cdef Cell* values = evaluate(self.operand, batch)
        cdef size_t i, row
        for i in range(batch.count):
            row = batch.rows[i]
            if values[row].kind == NOTHING or are_comparable(&values[row], &self.model):
                self.scratch.size = 0
                append_cell_key(self.scratch, &values[row], False)
                set_exact(&self.cells[row], BOOL, self.has_scratch(), 0)
            else:
                refuse_pair(self, batch, row, &values[row], self.model.kind)
        return 0

    cdef bint has_scratch(self) noexcept nogil:
        cdef const uint64_t* bounds = <uint64_t*>self.bounds.data
        cdef size_t low = 0, high = self.count, middle
        cdef int order
        while low < high:
            middle = (low + high) // 2
            order = compare_bytes(
                self.members.data + bounds[middle], bounds[middle + 1] - bounds[middle],
                self.scratch.data, self.scratch.size,
            )
            if not order:
                return True
            low, high = (middle + 1, high) if order < 0 else (low, middle)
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
