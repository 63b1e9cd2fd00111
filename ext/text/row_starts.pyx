"""Telling a line that starts a row from one inside a quoted field."""

from libc.string cimport memchr

from mrcore._native.text.exact_reader cimport CUT_SHORT, WHOLE, Outcome, Row, line_size, read_row
from mrcore._native.values.number_parsing cimport is_blank

cdef enum:
    FITTING_ROWS = 8  # A guess is believed if this many rows after it fit.
    JUDGED_QUOTES = 64
    LATE_SPAN = 16 << 10


cdef const uint8_t* likely_row_start(const uint8_t* start, const uint8_t* end, RowShape shape) noexcept nogil:
    cdef DialectBytes dialect = shape.dialect
    cdef const uint8_t* p = start
    if dialect.quote and not dialect.escape and not quotes_pair_up(p, end, dialect, False):
        if quotes_pair_up(p, end, dialect, True):
            p = after_open_row(p, end, dialect.quote)
    while (dialect.quote or dialect.escape) and p < end and not seems_row_start(p, end, shape):
        p += line_size(p, end)
    return p if p < end else start


cdef inline const uint8_t* next_quote(const uint8_t* p, const uint8_t* end, uint8_t quote) noexcept nogil:
    return <const uint8_t*>memchr(p, quote, end - p)


cdef inline bint may_touch_quote(uint8_t byte, DialectBytes dialect) noexcept nogil:
    """Returns True if the byte may stand before an opening quote, or after a closing one."""
    return byte in (dialect.quote, dialect.delimiter, c"\n", c"\r") or dialect.trims and is_blank(byte)


cdef bint quotes_pair_up(const uint8_t* start, const uint8_t* end, DialectBytes dialect, bint inside) noexcept nogil:
    """Returns True if each quote can open, close or double. A lone one, as in 5", is no evidence of being `inside`."""
    cdef const uint8_t* p = start
    cdef int count = 0, needed = 2 * inside
    while count < JUDGED_QUOTES and p < end - 1 and (p := next_quote(p, end - 1, dialect.quote)):
        if not may_touch_quote(p[1] if inside else (p - 1)[0] if p > start else c"\n", dialect):
            return False
        p, inside, count = p + 1, not inside, count + 1
    return count >= needed


cdef const uint8_t* after_open_row(const uint8_t* p, const uint8_t* end, uint8_t quote) noexcept nogil:
    """Returns the end of the row in one of whose quoted fields `p` lies."""
    cdef bint inside = True
    while p < end and (inside or p[0] != c"\n" and p[0] != c"\r"):
        inside ^= p[0] == quote
        p += 1
    return p + line_size(p, end)


cdef bint seems_row_start(const uint8_t* p, const uint8_t* end, RowShape shape) noexcept nogil:
    cdef Row row
    cdef Outcome outcome
    cdef int rows
    for rows in range(FITTING_ROWS):
        outcome = read_row(p, end, shape.dialect, NULL, 0, &row)
        if outcome != WHOLE:
            return outcome == CUT_SHORT and rows > 0
        if row.filled and not shape.fits(&row):
            return False
        p += row.size
    return True


cdef const uint8_t* late_row_start(const uint8_t* start, const uint8_t* end, DialectBytes dialect) noexcept nogil:
    """No row goes on past a line end if the next quote after that can neither close a field nor double."""
    cdef const uint8_t* line = end - LATE_SPAN
    cdef const uint8_t* quote
    if end - start < 2 * LATE_SPAN or dialect.escape:
        return start
    while (line := <const uint8_t*>memchr(line, c"\n", end - line)) and line + 2 < end:
        line += 1
        if not dialect.quote or not (quote := next_quote(line, end - 1, dialect.quote)):
            return start if dialect.quote and next_quote(start, line, dialect.quote) else line
        if not may_touch_quote(quote[1], dialect):
            return line
        line = quote
    return start
