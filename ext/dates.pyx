"""Reading timestamps: ISO ones quickly, and also `31.12.2016`, `12/31/2016 4:05 PM` and `31 Dec 2016`."""

from mrcore._native.cells cimport DAY, TIMESTAMP, ZONED, days_since_1970, set_time
from mrcore._native.numerals cimport AMBIGUOUS, DAY_FIRST, FINE, MALFORMED, MONTH_FIRST, UNKNOWN_ORDER, is_digit

cdef const char* MONTHS = (
    b"january  february march    april    may      june     july     august   septemberoctober  november december "
)

cdef struct Text:
    const uint8_t* p
    const uint8_t* end

cdef struct Part:
    int value
    int digits  # 0 for a month's name


cdef Problem parse_timestamp(const uint8_t* p, size_t size, DateOrder order, Cell* cell) noexcept nogil:
    cdef Text text = Text(p, p + size)
    cdef Problem problem
    cdef LastDate last = no_last_date()
    if size >= ISO_SIZE and read_iso(p, &last, cell):
        if size == ISO_SIZE:
            return FINE
        text.p += ISO_SIZE
        return read_rest(&text, cell, p[11] < c"1" or p[11] == c"1" and p[12] <= c"2")
    problem = read_date(&text, order, cell)
    if problem != FINE or text.p == text.end:
        return problem
    return read_time(&text, cell)


cdef inline bint skip(Text* text, uint8_t byte) noexcept nogil:
    if text.p == text.end or text.p[0] != byte:
        return False
    text.p += 1
    return True


cdef inline bint skip_word(Text* text, const char* word) noexcept nogil:
    """In either case."""
    cdef const uint8_t* p = text.p
    while word[0] and p < text.end and p[0] | 0x20 == word[0]:
        p += 1
        word += 1
    if not word[0]:
        text.p = p
    return not word[0]


cdef inline Part read_digits(Text* text, int most) noexcept nogil:
    cdef Part part = Part(0, 0)
    while part.digits < most and text.p < text.end and is_digit(text.p[0]):
        part = Part(10 * part.value + (text.p[0] - c"0"), part.digits + 1)
        text.p += 1
    return part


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


cdef Problem read_date(Text* text, DateOrder order, Cell* cell) noexcept nogil:
    cdef Part first = read_part(text), second, third
    cdef int year, month, day
    cdef uint8_t mark
    if first.digits == 8:
        year, month, day = first.value // 10000, first.value // 100 % 100, first.value % 100
    else:
        mark = read_separator(text)
        second = read_part(text)
        if not mark or read_separator(text) != mark and first.digits and second.digits:
            return MALFORMED
        third = read_digits(text, 4)
        if first.digits == 4 and second.digits <= 2 and third.digits <= 2:
            year, month, day = first.value, second.value, third.value
        elif third.digits == 4 and 0 < first.digits + second.digits and max(first.digits, second.digits) <= 2:
            if not first.digits or not second.digits:
                order = DAY_FIRST if first.digits else MONTH_FIRST
            elif order == UNKNOWN_ORDER:
                if mark != c"." and first.value != second.value and 0 < max(first.value, second.value) <= 12:
                    return AMBIGUOUS
                order = DAY_FIRST if mark == c"." or first.value > 12 else MONTH_FIRST
            year = third.value
            month, day = (second.value, first.value) if order == DAY_FIRST else (first.value, second.value)
        else:
            return MALFORMED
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
    """What may follow the seconds: their fraction, AM or PM, and an offset."""
    cdef Part part
    cdef bint afternoon
    if skip(text, c".") or skip(text, c","):
        part = read_digits(text, 9)
        if not part.digits:
            return MALFORMED
        for _ in range(9 - part.digits):
            part.value *= 10
        cell.scale = part.value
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
