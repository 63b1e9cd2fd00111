"""Reading timestamps: ISO ones quickly, and also `31.12.2016`, `12/31/2016 4:05 PM` and `31 Dec 2016`."""

from mrcore._native.values.cells cimport DAY, TIMESTAMP, ZONED, days_since_1970, set_time
from mrcore._native.values.number_parsing cimport (
    AMBIGUOUS,
    DAY_BEFORE_MONTH,
    DAY_FIRST,
    FINE,
    MALFORMED,
    MONTH_BEFORE_DAY,
    MONTH_FIRST,
    UNKNOWN_ORDER,
)

cdef const char* MONTHS = (
    b"january  february march    april    may      june     july     august   septemberoctober  november december "
)


cdef Problem parse_timestamp(const uint8_t* p, size_t size, DateOrder order, Cell* cell, int* habits) noexcept nogil:
    cdef Text text = Text(p, p + size)
    cdef Problem problem
    cdef LastDate last = no_last_date()
    if size >= ISO_SIZE and read_iso(p, &last, cell):
        if size == ISO_SIZE:
            return FINE
        text.p += ISO_SIZE
        return read_rest(&text, cell, p[11] < c"1" or p[11] == c"1" and p[12] <= c"2")
    cdef int shown = 0
    problem = read_date(&text, order, cell, &shown)
    if problem == FINE and text.p < text.end:
        problem = read_time(&text, cell)
    habits[0] |= shown if problem == FINE else 0
    return problem


cdef Part read_part(Text* text) noexcept nogil:
    cdef Part part = read_digits(text, 8)
    cdef int month, size
    if part.digits:
        return part
    for month in range(12):
        size = 0
        while size < 9 and text.p + size < text.end and c"a" <= text.p[size] | 0x20 == MONTHS[9 * month + size]:
            size += 1
        if size >= 3:
            text.p += size
            return Part(month + 1, 0)
    return part


cdef inline uint8_t read_separator(Text* text) noexcept nogil:
    cdef uint8_t mark = text.p[0] if text.p < text.end else 0
    if not (mark == c"-" or mark == c"/" or mark == c"." or mark == c"," or mark == c" "):
        return 0
    text.p += 1
    skip(text, c" ")
    return mark


cdef Problem read_date(Text* text, DateOrder order, Cell* cell, int* habits) noexcept nogil:
    cdef Part first = read_part(text), second, third
    cdef int year, month, day
    cdef uint8_t mark
    if first.digits == 8:
        return set_date(cell, first.value // 10000, first.value // 100 % 100, first.value % 100)
    mark = read_separator(text)
    second = read_part(text)
    if mark and text.p == text.end:
        return set_month(cell, first, mark, second)
    if not mark or read_separator(text) != mark and first.digits and second.digits:
        return MALFORMED
    third = read_digits(text, 4)
    if first.digits == 4 and second.digits <= 2 and third.digits <= 2:
        return set_date(cell, first.value, second.value, third.value)
    if third.digits not in (2, 4) or not 0 < max(first.digits, second.digits) <= 2:
        return MALFORMED
    if not first.digits or not second.digits:
        order = DAY_FIRST if first.digits else MONTH_FIRST
    elif order == UNKNOWN_ORDER and mark == c".":
        order = DAY_FIRST
    elif order == UNKNOWN_ORDER:
        # With two digits, the year might also be the first of the three.
        if second.value <= 12 and (third.digits == 2 or first.value <= 12 and first.value != second.value):
            return AMBIGUOUS
        order = DAY_FIRST if first.value > 12 else MONTH_FIRST
        if first.value != second.value:
            habits[0] |= DAY_BEFORE_MONTH if order == DAY_FIRST else MONTH_BEFORE_DAY
    year = third.value if third.digits == 4 else full_year(third.value)
    month, day = (second.value, first.value) if order == DAY_FIRST else (first.value, second.value)
    return set_date(cell, year, month, day)


cdef Problem set_month(Cell* cell, Part first, uint8_t mark, Part second) noexcept nogil:
    """Sets the first day of a month that is written as 2020-01 or as Jan 2020."""
    if first.digits == 4 and second.digits == 2 and (mark == c"-" or mark == c"/"):
        return set_date(cell, first.value, second.value, 1)
    return set_date(cell, second.value, first.value, 1) if not first.digits and second.digits == 4 else MALFORMED


cdef inline Problem set_date(Cell* cell, int year, int month, int day) noexcept nogil:
    if not is_date(year, month, day):
        return MALFORMED
    set_time(cell, TIMESTAMP, days_since_1970(year, month, day) * DAY, 0)
    return FINE


cdef Problem read_time(Text* text, Cell* cell) noexcept nogil:
    skip(text, c",")
    if not (skip(text, c"T") or skip(text, c" ")):
        return MALFORMED
    skip(text, c" ")
    cdef Part hour = read_digits(text, 2), minute, second = Part(0, 2)
    if not skip(text, c":"):
        return MALFORMED
    minute = read_digits(text, 2)
    if skip(text, c":"):
        second = read_digits(text, 2)
    elif text.p < text.end and (text.p[0] == c"." or text.p[0] == c","):
        return MALFORMED
    if not hour.digits or minute.digits + second.digits != 4 or hour.value > 23 or max(minute.value, second.value) > 59:
        return MALFORMED
    cell.ticks += hour.value * 3600 + minute.value * 60 + second.value
    return read_rest(text, cell, hour.value <= 12)


cdef Problem read_rest(Text* text, Cell* cell, bint fits_half_day) noexcept nogil:
    """Reads what may follow the seconds: their fraction, AM or PM, and an offset."""
    cdef bint afternoon
    if (skip(text, c".") or skip(text, c",")) and not read_fraction(text, 9, <int*>&cell.scale):
        return MALFORMED
    skip(text, c" ")
    afternoon = skip_word(text, "pm")
    if afternoon or skip_word(text, "am"):
        if not fits_half_day:
            return MALFORMED
        cell.ticks += (afternoon - ((cell.ticks % DAY + DAY) % DAY >= DAY // 2)) * (DAY // 2)
        skip(text, c" ")
    if skip_word(text, "z") or skip_word(text, "utc"):
        cell.kind = ZONED
    elif skip(text, c"+"):
        return read_offset(text, 1, cell)
    elif skip(text, c"-"):
        return read_offset(text, -1, cell)
    return FINE if text.p == text.end else MALFORMED


cdef Problem read_offset(Text* text, int sign, Cell* cell) noexcept nogil:
    cdef Part hours = read_digits(text, 2)
    cdef bint colon = skip(text, c":")
    cdef Part minutes = read_digits(text, 2)
    if hours.digits != 2 or minutes.digits != 2 and (colon or minutes.digits) or text.p < text.end:
        return MALFORMED
    cell.kind = ZONED
    cell.zone = sign * (hours.value * 3600 + minutes.value * 60)
    return FINE if hours.value < 24 and minutes.value < 60 else MALFORMED
