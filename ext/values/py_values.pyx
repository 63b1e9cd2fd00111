"""Python values as cells. One that has no kind of its own is packed into an OBJECT."""

from mrcore._native.base.memory cimport Buffer, keep
from mrcore._native.values.cells cimport BYTES, DECIMAL, NOTHING, OBJECT, TEXT, set_bytes, set_float
from mrcore._native.values.number_parsing cimport FINE, parse_literal
from mrcore._native.values.py_packing cimport FOREIGN, JSON_TEXT, object_in, pack_object
from mrcore._native.values.py_scalars cimport from_numpy, int_to_cell, plain_to_cell, scalar_of, time_to_cell, utf8_of

import sys
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal


cdef int to_cell(object value, Cell* cell, Arena arena) except -1:
    cdef Buffer packed
    if isinstance(value, str):
        owner = utf8_of(value, cell)
        set_bytes(cell, TEXT, keep(arena, cell.data, cell.size), cell.size)
        del owner
    elif plain_to_cell(value, cell):
        pass
    elif type(value) is bytes:
        set_bytes(cell, BYTES, keep(arena, <char*>value, len(<bytes>value)), len(<bytes>value))
    elif type(value) is Decimal and decimal_to_cell(value, cell, arena):
        pass
    elif isinstance(value, float):
        set_float(cell, value)
    elif isinstance(value, int) and int_to_cell(value, cell):
        pass
    elif isinstance(value, date) and is_fixed(value):
        time_to_cell(value, cell)
    elif (plain := from_numpy(value)) is not value and type(plain) is not type(value):
        to_cell(plain, cell, arena)
    elif value is getattr(sys.modules.get("pandas"), "NA", None):
        cell.kind = NOTHING
    else:
        packed = Buffer()
        pack_object(packed, value, None)
        set_bytes(cell, OBJECT, keep(arena, packed.data, packed.size), packed.size)
    return 0


cdef bint is_fixed(object time) except -1:
    """Returns True if a cell can hold all of the time zone, which must be an offset of whole minutes with no rules."""
    zone = getattr(time, "tzinfo", None)
    return zone is None or type(zone) is timezone and not zone.utcoffset(None) % timedelta(minutes=1)


cdef bint decimal_to_cell(object value, Cell* cell, Arena arena) except -1:
    cdef Cell text
    to_cell(str(value), &text, arena)
    return parse_literal(text.data, text.size, DECIMAL, cell) == FINE


cdef object to_object(const Cell* cell):
    return object_in(cell) if cell.kind == OBJECT else scalar_of(cell)


cdef int unwrap_time(Cell* cell) except -1 nogil:
    if cell.kind == OBJECT and cell.data[0] != FOREIGN and cell.data[0] != JSON_TEXT:
        unwrap_object(cell)
    return 0


cdef int unwrap_object(Cell* cell) except -1 with gil:
    return time_to_cell(value, cell) if isinstance(value := to_object(cell), datetime) else 0
