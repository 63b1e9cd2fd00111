"""The expression node by which text such as 9:30 or 2 days is ordered."""

cimport cython

from mrcore._native.base.bits cimport int128_t
from mrcore._native.rows.batch cimport Batch
from mrcore._native.rows.expressions cimport Node, evaluate
from mrcore._native.values.cells cimport DAY, DECIMAL, NOTHING, POWERS_OF_TEN, TEXT, set_exact
from mrcore._native.values.date_parsing cimport Part, Text, read_digits, read_fraction, skip, skip_word
from mrcore._native.values.missing_words cimport MissingWords
from mrcore._native.values.number_parsing cimport trim


cdef bint read_clock(Cell text, Cell* cell) noexcept nogil:
    trim(&text)
    cdef Text rest = Text(text.data, text.data + text.size), after_days = rest
    cdef int sign = read_sign(&after_days)
    cdef Part days = read_digits(&after_days, 9)
    cdef int128_t whole_days = 0, hours = 0
    if days.digits and skip_word(&after_days, " day"):
        rest, whole_days = after_days, <int128_t>(sign * days.value) * <int>DAY * POWERS_OF_TEN[9]
        skip_word(&rest, "s")
        if rest.p == rest.end:
            set_exact(cell, DECIMAL, whole_days, 9)
            return True
        skip(&rest, c",")
        skip(&rest, c" ")
    # Python and pandas write minus one hour as -1 day and 23 hours, so each part has its own sign.
    sign = read_sign(&rest)
    if not read_hours(rest, &hours):
        return False
    set_exact(cell, DECIMAL, whole_days + sign * hours, 9)
    return True


cdef inline int read_sign(Text* text) noexcept nogil:
    if skip(text, c"-"):
        return -1
    skip(text, c"+")
    return 1


cdef inline bint read_hours(Text rest, int128_t* total) noexcept nogil:
    cdef Part hours = read_digits(&rest, 4), minutes, seconds = Part(0, 2)
    cdef int nanoseconds = 0
    if not (hours.digits and skip(&rest, c":")):
        return False
    minutes = read_digits(&rest, 2)
    if skip(&rest, c":"):
        seconds = read_digits(&rest, 2)
    if skip(&rest, c".") and not read_fraction(&rest, 9, &nanoseconds):
        return False
    skip(&rest, c" ")
    cdef bint is_afternoon = skip_word(&rest, "pm")
    if is_afternoon or skip_word(&rest, "am"):
        if not 1 <= hours.value <= 12:
            return False
        hours.value = hours.value % 12 + 12 * is_afternoon
    cdef int whole = hours.value * 3600 + minutes.value * 60 + seconds.value
    total[0] = whole * POWERS_OF_TEN[9] + nanoseconds
    return rest.p == rest.end and minutes.digits + seconds.digits == 4 and max(minutes.value, seconds.value) < 60


@cython.final
cdef class ClockSeconds(Node):
    cdef Node operand
    cdef MissingWords missing
    cdef bytes problem

    def __init__(self, label, Node operand not None, conventions, str remedy):
        self.operand, self.missing = operand, MissingWords(conventions.null)
        self.problem = f"is not a time of day or a duration; name it with --null if it means no value{remedy}".encode()

    cdef int compute(self, Batch batch) except -1 nogil:
        cdef const Cell* values = evaluate(self.operand, batch)
        cdef const Cell* value
        cdef size_t i, row
        for i in range(batch.count):
            row, value = batch.rows[i], &values[batch.rows[i]]
            if value.kind == NOTHING or value.kind == TEXT and (not value.size or self.missing.has(value)):
                self.cells[row].kind = NOTHING
            elif value.kind != TEXT or not read_clock(value[0], &self.cells[row]):
                with gil:
                    self.refuse(batch, row, value, self.problem)
        return 0
