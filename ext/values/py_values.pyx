"""Python values in native form. Plain ones and tuples of them are written natively; the rest is pickled."""

from cpython cimport datetime as dt
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport int64_t, uint64_t

from mrcore._native.base.bits cimport get_varint, load32, put_varint
from mrcore._native.base.memory cimport append_foreign, keep, room
from mrcore._native.values.cell_packing cimport pack_cell, unpack_cell
from mrcore._native.values.cells cimport (
    BOOL,
    BYTES,
    DATE,
    DAY,
    DECIMAL,
    FLOAT,
    INTEGER,
    MAX_DIGITS,
    NOTHING,
    OBJECT,
    TEXT,
    TIMESTAMP,
    ZONED,
    CivilDate,
    civil_date,
    day_of,
    days_since_1970,
    set_bytes,
    set_exact,
    set_float,
    set_time,
)
from mrcore._native.values.number_parsing cimport FINE, parse_literal

import sys
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

dt.import_datetime()

cdef enum:
    # These tags continue those of cell_packing.pxd. Each is followed by a varint: a count, an index or a size.
    TUPLE = 32
    NAMED_TUPLE = 33
    DECIMAL_TEXT = 34
    PICKLE = 35  # JSON_TEXT and FOREIGN come next.

    MAX_DEPTH = 32  # Deeper tuples are left to pickle, which guards its own recursion.
    MAX_NAMED_TUPLES = 64

cdef object INTEGER_LIMIT = 10 ** int(MAX_DIGITS)
cdef object pickle = None
cdef object decode_json = None


cdef bint int_to_cell(object value, Cell* cell) except -1:
    cdef int overflow
    set_exact(cell, INTEGER, PyLong_AsLongLongAndOverflow(value, &overflow), 0)
    if overflow:
        if abs(value) >= INTEGER_LIMIT:
            return False
        cell.number = value
    return True


cdef int time_to_cell(object value, Cell* cell) except -1:
    cdef int64_t days = days_since_1970(dt.date_year(value), dt.date_month(value), dt.date_day(value))
    if not dt.PyDateTime_Check(value):
        set_time(cell, DATE, days, 0)
        return 0
    cdef int second = dt.datetime_hour(value) * 3600 + dt.datetime_minute(value) * 60 + dt.datetime_second(value)
    set_time(cell, TIMESTAMP, days * DAY + second, dt.datetime_microsecond(value) * 1000)
    if not dt.PyDateTime_CheckExact(value):
        if value != value:  # Only pandas' NaT differs from itself.
            cell.kind = NOTHING
            return 0
        cell.scale += getattr(value, "nanosecond", 0)
    if dt.datetime_tzinfo(value) is not None and (offset := value.utcoffset()) is not None:
        cell.kind = ZONED
        cell.zone = dt.timedelta_days(offset) * DAY + dt.timedelta_seconds(offset)
    return 0


cdef int unwrap_time(Cell* cell) except -1 nogil:
    if cell.kind == OBJECT and cell.data[0] != FOREIGN and cell.data[0] != JSON_TEXT:
        with gil:
            if isinstance(value := to_object(cell), datetime):
                time_to_cell(value, cell)
    return 0


cdef object from_numpy(object value):
    numpy = sys.modules.get("numpy")
    if numpy is None or not isinstance(value, numpy.generic) or isinstance(value, numpy.timedelta64):
        return value
    if isinstance(value, numpy.longdouble):
        numerator, denominator = value.as_integer_ratio() if numpy.isfinite(value) else (0, 1)
        places = denominator.bit_length() - 1
        return Decimal((int(numerator < 0), Decimal(numerator * 5**places).as_tuple().digits, -places)) or float(value)
    if isinstance(value, numpy.datetime64) and isinstance(value.item(), int):
        coarse = value.astype("datetime64[us]")
        if coarse == value and isinstance(coarse.item(), datetime):
            return coarse.item()
        return value if isinstance(coarse.item(), int) else nanotime(coarse.item(), nanoseconds_in(value - coarse))
    return value.item()


cdef int nanoseconds_in(object timedelta64) except -1:
    return timedelta64.astype("timedelta64[ns]").astype("int64")


class Nanotime(datetime):
    """Represents a datetime that also has a `nanosecond`, as pandas' has.

    Its comparisons and arithmetic are a datetime's.
    """

    nanosecond = 0

    def __reduce_ex__(self, protocol):
        return nanotime, (datetime.combine(self.date(), self.timetz()), self.nanosecond)


def nanotime(time, int nanosecond):
    finer = Nanotime.combine(time.date(), time.timetz())
    finer.nanosecond = nanosecond
    return finer


cdef bint plain_to_cell(object value, Cell* cell) except -1:
    """Converts None or an exact int, float, bool, date or naive datetime. Returns False if it cannot."""
    cdef type kind = type(value)
    if kind is int:
        return int_to_cell(value, cell)
    if kind is float:
        set_float(cell, value)
    elif value is None:
        cell.kind = NOTHING
    elif kind is bool:
        set_exact(cell, BOOL, value is True, 0)
    elif kind is date or kind is datetime and dt.datetime_tzinfo(value) is None and not dt.datetime_fold(value):
        time_to_cell(value, cell)
    else:
        return False
    return True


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
    cdef const uint8_t* p
    if cell.kind == TEXT:
        return text_of(cell.data, cell.size)
    if cell.kind == INTEGER:
        if cell.number == <int64_t>cell.number:
            return <int64_t>cell.number
        return cell.number
    if cell.kind == FLOAT:
        return cell.real
    if cell.kind == NOTHING:
        return None
    if cell.kind == BOOL:
        return cell.number != 0
    if cell.kind == DECIMAL:
        return Decimal(f"{<object>cell.number}E-{cell.scale}")
    if cell.kind == BYTES:
        return cell.data[:cell.size]
    if cell.kind == OBJECT:
        p = cell.data
        return load_foreign(p[:cell.size]) if p[0] == FOREIGN else unpack_object(&p, None)
    return to_time(cell)


def foreign_prefix(bytes pickled_function):
    return bytes([FOREIGN]) + len(pickled_function).to_bytes(4, "little") + pickled_function


cdef object load_foreign(bytes packed):
    from mrcore._native.values.pickling import load_shared

    cdef size_t start = 5 + load32(<const uint8_t*>packed + 1)
    return load_shared(packed[5:start])(packed[start:])


cdef object to_time(const Cell* cell):
    cdef int64_t days = cell.ticks if cell.kind == DATE else day_of(cell.ticks)
    cdef CivilDate day = civil_date(days)
    if cell.kind == DATE:
        return dt.date_new(day.year, day.month, day.day)
    cdef int second = cell.ticks - days * DAY
    zone = timezone(timedelta(seconds=cell.zone)) if cell.kind == ZONED else None
    time = dt.datetime_new(
        day.year, day.month, day.day, second // 3600, second // 60 % 60, second % 60, cell.scale // 1000, zone
    )
    return nanotime(time, cell.scale % 1000) if cell.scale % 1000 else time


cdef inline int append_tag(Buffer out, uint8_t tag, size_t number) except -1:
    cdef uint8_t* p = room(out, 11)
    p[0] = tag
    out.size = put_varint(p + 1, number) - out.data
    return 0


cdef inline int append_sized(Buffer out, uint8_t tag, const void* data, size_t size) except -1:
    append_tag(out, tag, size)
    return append_foreign(out, data, size)


cdef int pack_object(Buffer out, object value, list named_tuples) except -1:
    return pack_nested(out, value, named_tuples, 0)


cdef int pack_nested(Buffer out, object value, list named_tuples, int depth) except -1:
    global pickle
    cdef Cell cell
    cdef type kind = type(value)
    cdef bytes data
    if kind is str:
        owner = utf8_of(value, &cell)
        append_sized(out, TEXT, cell.data, cell.size)
        del owner
    elif isinstance(value, tuple) and depth < MAX_DEPTH and (kind is tuple or name_tuple(out, kind, named_tuples)):
        append_tag(out, TUPLE, len(<tuple>value))
        for item in <tuple>value:
            pack_nested(out, item, named_tuples, depth + 1)
    elif plain_to_cell(value, &cell):
        pack_cell(out, &cell)
    elif kind is bytes:
        append_sized(out, BYTES, <char*>value, len(<bytes>value))
    elif kind is Decimal:
        data = str(value).encode()
        append_sized(out, DECIMAL_TEXT, <char*>data, len(data))
    else:
        if pickle is None:
            from mrcore._native.values import pickling as pickle
        data = pickle.dump_value(value)
        append_sized(out, PICKLE, <char*>data, len(data))
    return 0


cdef bint name_tuple(Buffer out, type kind, list named_tuples) except -1:
    """Writes the class of a named tuple that has no state beyond its items. Returns False if it wrote nothing."""
    if named_tuples is None:
        return False
    if kind not in named_tuples:
        if len(named_tuples) == MAX_NAMED_TUPLES or kind.__dictoffset__ or not hasattr(kind, "_make"):
            return False
        named_tuples.append(kind)
    append_tag(out, NAMED_TUPLE, named_tuples.index(kind))
    return True


cdef object unpack_object(const uint8_t** p, list named_tuples):
    global pickle
    cdef Cell cell
    cdef uint8_t tag = p[0][0]
    cdef uint64_t number, i
    if tag < TUPLE:
        p[0] = unpack_cell(p[0], &cell)
        return to_object(&cell)
    p[0] = get_varint(p[0] + 1, &number)
    if tag == TUPLE:
        items = PyTuple_New(number)
        for i in range(number):
            item = unpack_object(p, named_tuples)
            Py_INCREF(item)
            PyTuple_SET_ITEM(items, i, item)
        return items
    if tag == NAMED_TUPLE:
        return tuple.__new__(named_tuples[number], unpack_object(p, named_tuples))
    p[0] += number
    if tag == DECIMAL_TEXT:
        return Decimal(text_of(p[0] - number, number))
    if tag == JSON_TEXT:
        return load_json(text_of(p[0] - number, number))
    if pickle is None:
        from mrcore._native.values import pickling as pickle
    return pickle.load_value((p[0] - number)[:number])


cdef object load_json(str text):
    global decode_json
    if decode_json is None:
        from json import JSONDecoder
        decode_json = JSONDecoder().raw_decode
    return decode_json(text)[0]
