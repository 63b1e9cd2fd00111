"""The expression nodes that give a text file's value the form in which a typed file holds the same one."""

cimport cython
from libc.stdint cimport uint8_t
from libc.string cimport memcmp

from mrcore._native.base.memory cimport take
from mrcore._native.rows.batch cimport Batch
from mrcore._native.rows.clocks cimport read_clock
from mrcore._native.rows.expressions cimport Node, OfEach
from mrcore._native.values.arithmetic cimport as_double
from mrcore._native.values.cells cimport (
    BYTES,
    DATE,
    DAY,
    FLOAT,
    INTEGER,
    NOTHING,
    POWERS_OF_TEN,
    TEXT,
    Cell,
    day_of,
    set_bytes,
    set_exact,
    set_float,
    set_time,
)
from mrcore._native.values.missing_words cimport MissingWords
from mrcore._native.values.narrow_floats cimport spells_narrow
from mrcore._native.values.number_parsing cimport trim

cdef enum:
    UUID_SIZE = 16


cdef class Parsed(OfEach):
    """Reads a text file's values. One that does not fit is refused with the `problem`, or with none is its bytes."""

    cdef MissingWords missing
    cdef bytes problem

    def __init__(self, label, Node operand not None, conventions, problem):
        super().__init__(label, operand)
        self.missing, self.problem = MissingWords(conventions.null), problem and problem.encode()

    cdef int change(self, Cell* cell, Batch batch) except -1 nogil:
        cdef Cell text = cell[0]
        if cell.kind == TEXT:
            trim(&text)
            if self.parse(text, cell, batch):
                return 0
        if self.problem is None or cell.kind == NOTHING:
            cell.kind = BYTES if cell.kind == TEXT else cell.kind
            return 0
        if cell.kind == TEXT and (not text.size or self.missing.has(&text)):
            cell.kind = NOTHING
            return 0
        with gil:
            return self.refuse(batch, cell - self.cells, cell, self.problem)

    cdef bint parse(self, Cell text, Cell* cell, Batch batch) except -1 nogil:
        """Leaves the cell alone if it returns False."""
        with gil:
            raise NotImplementedError(type(self).__name__)


@cython.final
cdef class UuidBytes(Parsed):
    """Takes 32 hex digits of either case, with any hyphens and braces."""

    cdef bint parse(self, Cell text, Cell* cell, Batch batch) except -1 nogil:
        cdef uint8_t* uuid = take(batch.arena, UUID_SIZE)
        cdef size_t digits = 0, i
        cdef uint8_t letter, digit
        for i in range(text.size):
            letter = text.data[i]
            if letter in b"-{}":
                continue
            if digits == 2 * UUID_SIZE or not (c"0" <= letter <= c"9" or c"a" <= letter | 0x20 <= c"f"):
                return False
            digit = (letter & 15) + 9 * (letter > c"9")
            uuid[digits // 2] = uuid[digits // 2] | digit if digits % 2 else digit << 4
            digits += 1
        if digits == 2 * UUID_SIZE:
            set_bytes(cell, BYTES, uuid, UUID_SIZE)
        return digits == 2 * UUID_SIZE


@cython.final
cdef class ClockCount(Parsed):
    """Gives a time of day as a count of a unit that has so many `nanoseconds`, if it is a whole number of those."""

    cdef long nanoseconds

    def __init__(self, label, operand, conventions, problem, long nanoseconds):
        super().__init__(label, operand, conventions, problem)
        self.nanoseconds = nanoseconds

    cdef bint parse(self, Cell text, Cell* cell, Batch batch) except -1 nogil:
        cdef Cell seconds
        if not read_clock(text, &seconds) or seconds.number % self.nanoseconds:
            return False
        if not 0 <= seconds.number <= <int>DAY * POWERS_OF_TEN[seconds.scale]:
            return False
        set_exact(cell, INTEGER, seconds.number // self.nanoseconds, 0)
        return True


@cython.final
cdef class Narrowed(OfEach):
    """Gives the float of 32 bits that a number spells. Any other is refused with the `problem`, or with none stays."""

    cdef bytes problem

    def __init__(self, label, Node operand not None, problem=None):
        super().__init__(label, operand)
        self.problem = problem and problem.encode()

    cdef int change(self, Cell* cell, Batch batch) except -1 nogil:
        if not INTEGER <= cell.kind <= FLOAT:
            return 0
        set_float(cell, as_double(cell))
        if spells_narrow(cell.real):
            cell.real = <float>cell.real
        elif self.problem is not None:
            with gil:
                self.refuse(batch, cell - self.cells, cell, self.problem)
        return 0


@cython.final
cdef class WholeDay(OfEach):
    """Gives the date of a time at midnight, and refuses any other time with the `problem`."""

    cdef bytes problem

    def __init__(self, label, Node operand not None, problem):
        super().__init__(label, operand)
        self.problem = problem.encode()

    cdef int change(self, Cell* cell, Batch batch) except -1 nogil:
        if cell.kind == NOTHING:
            return 0
        if cell.ticks % DAY or cell.scale:
            with gil:
                return self.refuse(batch, cell - self.cells, cell, self.problem)
        set_time(cell, DATE, day_of(cell.ticks), 0)
        return 0


@cython.final
cdef class WithoutPointZero(OfEach):
    """Makes the text 7.0 into 7. pandas writes whole numbers so, in a column that lacks some."""

    cdef int change(self, Cell* cell, Batch batch) except -1 nogil:
        if cell.kind == TEXT and cell.size > 2 and not memcmp(cell.data + cell.size - 2, b".0", 2):
            cell.size -= 2
        return 0
