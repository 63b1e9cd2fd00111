"""Reading times by a format. The usual directives are read here, and `datetime.strptime` decides all other text."""

cimport cython
from libc.math cimport fabs, llround
from libc.stdint cimport uint8_t

from mrcore._native.base.bits cimport int128_t
from mrcore._native.values.cells cimport (
    DAY,
    DECIMAL,
    FIRST_DAY,
    FLOAT,
    LAST_DAY,
    POWERS_OF_TEN,
    TEXT,
    TIMESTAMP,
    ZONED,
    days_since_1970,
    is_exact,
    set_exact,
    set_time,
)
from mrcore._native.values.date_parsing cimport (
    Part,
    Text,
    full_year,
    is_date,
    read_digits,
    read_fraction,
    read_part,
    skip,
    skip_word,
)
from mrcore._native.values.number_parsing cimport FINE, MALFORMED, parse_literal
from mrcore._native.values.py_scalars cimport text_of, time_to_cell

from datetime import datetime

EPOCH_PLACES = {"epoch": 0, "epoch-ms": 3}

cdef struct TimeFields:
    int year, month, day, hour, minute, second, nanoseconds, offset
    bint has_offset, has_half_days, is_afternoon


@cython.final
cdef class DateFormat:
    def __init__(self, str text not None):
        self.text, self.pattern = text, text.encode()
        self.directives = self.pattern
        self.epoch_places = EPOCH_PLACES.get(text, -1)

    cdef int read(self, const Cell* value, Cell* cell) except -1 nogil:
        if self.epoch_places >= 0:
            return self.read_count(value, cell)
        if value.kind != TEXT:
            return MALFORMED
        if read_usual(Text(value.data, value.data + value.size), self.directives, cell):
            return FINE
        return self.ask_strptime(value, cell)

    cdef int ask_strptime(self, const Cell* value, Cell* cell) except -1 with gil:
        try:
            time_to_cell(datetime.strptime(text_of(value.data, value.size), self.text), cell)
        except ValueError:
            return MALFORMED
        return FINE

    cdef Problem read_count(self, const Cell* value, Cell* cell) noexcept nogil:
        cdef Cell count = value[0]
        if value.kind == TEXT and parse_literal(value.data, value.size, DECIMAL, &count) != FINE:
            return MALFORMED
        if value.kind == FLOAT and fabs(value.real) < 9e12 * POWERS_OF_TEN[self.epoch_places]:
            # A double is good for microseconds at most.
            count.scale = 6 - self.epoch_places
            set_exact(&count, DECIMAL, llround(value.real * POWERS_OF_TEN[count.scale]), count.scale)
        cdef int places = count.scale + self.epoch_places
        if not is_exact(&count) or places > 9:
            return MALFORMED
        cdef int128_t unit = POWERS_OF_TEN[places], part = (count.number % unit + unit) % unit
        cdef int128_t seconds = count.number // unit - (count.number % unit < 0)
        if not <int128_t>FIRST_DAY * DAY <= seconds < (<int128_t>LAST_DAY + 1) * DAY:
            return MALFORMED
        set_time(cell, ZONED, seconds, part * POWERS_OF_TEN[9 - places])
        return FINE


cdef bint read_usual(Text text, const char* format, Cell* cell) noexcept nogil:
    """Returns True only where strptime gives the same time."""
    cdef TimeFields time = TimeFields(1900, 1, 1, 0, 0, 0, 0, 0, False, False, False)
    while format[0]:
        if format[0] != c"%":
            if not skip(&text, format[0]):
                return False
            format += 1
        elif read_directive(&text, format[1], &time):
            format += 2
        else:
            return False
    if time.has_half_days:
        if not 1 <= time.hour <= 12:
            return False
        time.hour = time.hour % 12 + 12 * time.is_afternoon
    if text.p < text.end or not is_date(time.year, time.month, time.day):
        return False
    if time.hour > 23 or time.minute > 59 or time.second > 59:
        return False
    set_time(cell, ZONED if time.has_offset else TIMESTAMP, 0, time.nanoseconds)
    cell.ticks = days_since_1970(time.year, time.month, time.day) * DAY
    cell.ticks += time.hour * 3600 + time.minute * 60 + time.second
    cell.zone = time.offset
    return True


cdef inline bint read_number(Text* text, int fewest, int most, int* value) noexcept nogil:
    cdef Part part = read_digits(text, most)
    value[0] = part.value
    return part.digits >= fewest


cdef bint read_directive(Text* text, uint8_t letter, TimeFields* time) noexcept nogil:
    cdef const uint8_t* start = text.p
    cdef Part name
    if letter == c"Y":
        return read_number(text, 4, 4, &time.year)
    if letter == c"y" and read_number(text, 2, 2, &time.year):
        time.year = full_year(time.year)
        return True
    if letter == c"m" or letter == c"d":
        return read_number(text, 1, 2, &time.month if letter == c"m" else &time.day)
    if letter == c"H" or letter == c"I":
        time.has_half_days = letter == c"I"
        return read_number(text, 1, 2, &time.hour)
    if letter == c"M" or letter == c"S":
        return read_number(text, 1, 2, &time.minute if letter == c"M" else &time.second)
    if letter == c"f":
        return read_fraction(text, 6, &time.nanoseconds)
    if letter == c"b":
        name = read_part(text)
        time.month = name.value
        return not name.digits and text.p == start + 3
    if letter == c"p":
        time.is_afternoon = skip_word(text, "pm")
        return time.is_afternoon or skip_word(text, "am")
    return letter == c"z" and read_offset(text, time)


cdef bint read_offset(Text* text, TimeFields* time) noexcept nogil:
    cdef int sign = 1 if skip(text, c"+") else -1 if skip(text, c"-") else 0, hours, minutes
    time.has_offset = True
    if not sign:
        return skip(text, c"Z")
    if not read_number(text, 2, 2, &hours):
        return False
    skip(text, c":")
    if not read_number(text, 2, 2, &minutes):
        return False
    time.offset = sign * (hours * 3600 + minutes * 60)
    return hours < 24 and minutes < 60
