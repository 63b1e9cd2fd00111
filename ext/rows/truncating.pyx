"""The expression node that rounds a time down, by its own clock."""

cimport cython
from libc.stdint cimport int64_t

from mrcore._native.rows.batch cimport Batch
from mrcore._native.rows.expressions cimport Node, OfEach
from mrcore._native.values.cells cimport (
    DATE,
    DAY,
    NOTHING,
    OBJECT,
    ZONED,
    Cell,
    CivilDate,
    civil_date,
    day_of,
    days_since_1970,
)
from mrcore._native.values.py_values cimport to_cell, to_object, unwrap_time
from mrcore._native.values.zones cimport Zone

cdef enum:
    WEEK = 7 * DAY
    FIRST_MONDAY = 4  # 1970 began on a Thursday.

# A unit is a number of months or of seconds.
UNITS = {
    "year": (12, 0),
    "quarter": (3, 0),
    "month": (1, 0),
    "week": (0, WEEK),
    "day": (0, DAY),
    "hour": (0, 3600),
    "minute": (0, 60),
    "second": (0, 1),
}


@cython.final
cdef class Truncate(OfEach):
    """The clocks may have changed since the unit began, so the column's zone, if it is known, gives the offset anew."""

    cdef int months, seconds
    cdef Zone by_clock, by_instant

    def __init__(self, label, Node operand not None, unit, Zone by_clock, Zone by_instant):
        self.operand, self.by_clock, self.by_instant = operand, by_clock, by_instant
        self.months, self.seconds = UNITS[unit]

    cdef int change(self, Cell* cell, Batch batch) except -1 nogil:
        cdef Cell given = cell[0]
        cdef int64_t offset
        unwrap_time(cell)
        if not DATE <= cell.kind <= ZONED:
            return 0 if cell.kind == NOTHING else self.refuse(batch, cell - self.cells, cell, "is not a date or time")
        cdef int64_t instant = cell.ticks - cell.zone, days = cell.ticks if cell.kind == DATE else day_of(cell.ticks)
        cell.scale = 0
        if 0 < self.seconds < DAY:
            cell.ticks -= 0 if cell.kind == DATE else (cell.ticks - days * DAY) % self.seconds
            return 0
        cell.ticks = self.first_day(days) * (1 if cell.kind == DATE else <int>DAY)
        if given.kind == OBJECT:
            with gil:
                to_cell(to_object(cell).replace(tzinfo=to_object(&given).tzinfo), cell, batch.arena)
        elif cell.kind == ZONED and self.by_clock is not None:
            self.by_instant.offset_at(instant, &offset)
            if offset == cell.zone:
                self.by_clock.offset_at(cell.ticks, &cell.zone)
        return 0

    cdef inline int64_t first_day(self, int64_t days) noexcept nogil:
        if not self.months:
            return days - ((days - FIRST_MONDAY) % 7 + 7) % 7 if self.seconds == WEEK else days
        cdef CivilDate date = civil_date(days)
        return days_since_1970(date.year, date.month - (date.month - 1) % self.months, 1)
