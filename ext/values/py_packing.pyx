"""Python values as bytes. Plain ones and records of them are written natively; the rest is pickled."""

from cpython cimport datetime as dt
from cpython.list cimport PyList_AsTuple
from cpython.object cimport PyObject, PyObject_GenericSetAttr
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport uint64_t

from mrcore._native.base.bits cimport get_varint, load32, put_varint
from mrcore._native.base.memory cimport append_foreign, room
from mrcore._native.values.catalog cimport (
    CONSTANT,
    FROM_DICT,
    FROM_ITEMS,
    FROM_SLOTS,
    FROM_UUID,
    NOT_ENTERED,
    OPAQUE,
    Form,
)
from mrcore._native.values.cell_packing cimport pack_cell, unpack_cell
from mrcore._native.values.cells cimport BYTES, OBJECT, TEXT, ZONED
from mrcore._native.values.py_scalars cimport (
    plain_to_cell,
    scalar_of,
    seconds_in,
    set_clock_time,
    text_of,
    to_time,
    utf8_of,
)

from datetime import datetime, timezone
from decimal import Decimal

dt.import_datetime()

cdef enum:
    MAX_DEPTH = 32  # Deeper values are left to pickle, which guards its own recursion.
    LONGEST_NAME = 100  # A longer key of a dict is hardly a field's name.
    # Pickle writes an object only once, however often a value holds it. So it gets the large values, and those in
    # which a list, dict or dataclass comes twice.
    MAX_MUTABLES = 64
    MAX_MUTABLE_SIZE = 64 << 10

cdef struct Mutables:
    # These are the outermost list, dict or dataclass that is being packed, and those met within it so far.
    PyObject* met[MAX_MUTABLES]
    int count
    size_t start  # The outermost one starts here in the output.

cdef object new_object = object.__new__
cdef object pickle = None
cdef object decode_json = None


cdef inline int append_tag(Buffer out, uint8_t tag, size_t number) except -1:
    cdef uint8_t* p = room(out, 11)
    p[0] = tag
    out.size = put_varint(p + 1, number) - out.data
    return 0


cdef inline int append_sized(Buffer out, uint8_t tag, const void* data, size_t size) except -1:
    append_tag(out, tag, size)
    return append_foreign(out, data, size)


cdef int pack_object(Buffer out, object value, Catalog catalog) except -1:
    cdef Mutables mutables
    mutables.count = 0
    return pack_part(out, value, catalog, &mutables, 0)


cdef inline bint pack_part(Buffer out, object value, Catalog catalog, Mutables* mutables, int depth) except -1:
    """Returns False if the value lies within a mutable one, all of which must be pickled instead."""
    cdef Cell cell
    if type(value) is str:
        owner = utf8_of(value, &cell)
        append_sized(out, TEXT, cell.data, cell.size)
        del owner
    elif plain_to_cell(value, &cell):
        pack_cell(out, &cell)
    elif not mutables.count:
        return pack_or_pickle(out, value, catalog, mutables, depth)
    elif not pack_natively(out, value, catalog, mutables, depth):
        return False
    return not mutables.count or out.size - mutables.start < MAX_MUTABLE_SIZE


cdef bint pack_or_pickle(Buffer out, object value, Catalog catalog, Mutables* mutables, int depth) except -1:
    global pickle
    cdef size_t start = out.size
    cdef bytes data
    mutables.start = start
    if not pack_natively(out, value, catalog, mutables, depth):
        if pickle is None:
            from mrcore._native.values import pickling as pickle
        out.size, data = start, pickle.dump_value(value)
        append_sized(out, PICKLE, <char*>data, len(data))
    mutables.count = 0
    return True


cdef bint pack_natively(Buffer out, object value, Catalog catalog, Mutables* mutables, int depth) except -1:
    cdef type kind = type(value)
    cdef bytes data
    if depth >= MAX_DEPTH:
        return False
    if kind is tuple:
        return pack_items(out, TUPLE, value, catalog, mutables, depth)
    if kind is dict:
        return is_new(mutables, value) and pack_dict(out, value, catalog, mutables, depth)
    if kind is list:
        return is_new(mutables, value) and pack_items(out, LIST, value, catalog, mutables, depth)
    if kind is datetime:
        return pack_local_time(out, value, catalog)
    if kind is bytes or kind is Decimal:
        data = value if kind is bytes else str(value).encode()
        append_sized(out, <int>BYTES if kind is bytes else <int>DECIMAL_TEXT, <char*>data, len(data))
        return True
    return catalog is not None and pack_instance(out, value, catalog.form_of(kind), catalog, mutables, depth)


cdef inline bint is_new(Mutables* mutables, object value) noexcept:
    cdef int i
    for i in range(mutables.count):
        if mutables.met[i] == <PyObject*>value:
            return False
    if mutables.count == MAX_MUTABLES:
        return False
    mutables.met[mutables.count] = <PyObject*>value
    mutables.count += 1
    return True


cdef bint pack_items(Buffer out, uint8_t tag, object items, Catalog catalog, Mutables* mutables, int depth) except -1:
    cdef tuple fixed = PyList_AsTuple(items) if tag == LIST else <tuple>items
    append_tag(out, tag, len(fixed))
    for item in fixed:
        if not pack_part(out, item, catalog, mutables, depth + 1):
            return False
    return True


cdef bint pack_dict(Buffer out, dict items, Catalog catalog, Mutables* mutables, int depth) except -1:
    append_tag(out, DICT, len(items))
    for key, value in items.items():
        if not (pack_name(out, key, catalog) or pack_part(out, key, catalog, mutables, depth + 1)):
            return False
        if not pack_part(out, value, catalog, mutables, depth + 1):
            return False
    return True


cdef inline bint pack_name(Buffer out, object key, Catalog catalog) except -1:
    if catalog is None or type(key) is not str or len(<str>key) > LONGEST_NAME:
        return False
    return pack_entry(out, catalog.enter(key, key))


cdef inline bint pack_entry(Buffer out, Py_ssize_t number) except -1:
    if number != NOT_ENTERED:
        append_tag(out, ENTRY, number)
    return number != NOT_ENTERED


cdef bint pack_local_time(Buffer out, object value, Catalog catalog) except -1:
    cdef Cell cell
    cdef Py_ssize_t number
    zone = dt.datetime_tzinfo(value)
    set_clock_time(value, &cell)
    # Parsing makes a new timezone for each time, so one that is only an offset is not entered in the catalog.
    if type(zone) is timezone and not dt.datetime_fold(value) and len(arguments := zone.__getinitargs__()) == 1:
        if dt.timedelta_microseconds(arguments[0]):
            return False
        cell.kind, cell.zone = ZONED, seconds_in(arguments[0])
    elif catalog is None or (number := catalog.enter(<size_t><void*>zone, zone)) == NOT_ENTERED:
        return False
    else:
        append_tag(out, LOCAL_TIME, 2 * number + dt.datetime_fold(value))
    pack_cell(out, &cell)
    return True


cdef bint pack_instance(Buffer out, object value, Form form, Catalog catalog, Mutables* mutables, int depth) except -1:
    if form.build == OPAQUE:
        return False
    if form.build == CONSTANT:
        return pack_entry(out, catalog.enter(<size_t><void*>value, value))
    append_tag(out, INSTANCE, form.number)
    if form.build == FROM_ITEMS:
        return pack_items(out, TUPLE, value, catalog, mutables, depth)
    if form.build == FROM_UUID:
        return pack_natively(out, value.int.to_bytes(16), catalog, mutables, depth)
    if not is_new(mutables, value):
        return False
    if form.build == FROM_DICT:
        return pack_dict(out, value.__dict__, catalog, mutables, depth)
    for name in form.slots:
        if not pack_part(out, getattr(value, name, value), catalog, mutables, depth + 1):  # An unset slot fails.
            return False
    return True


cdef object object_in(const Cell* cell):
    cdef const uint8_t* p = cell.data
    return maker_of(cell)(p[FOREIGN_HEAD + load32(p + 1):cell.size]) if p[0] == FOREIGN else unpack_object(&p, None)


cdef object unpack_object(const uint8_t** p, Catalog catalog):
    global pickle
    cdef Cell cell
    cdef uint8_t tag = p[0][0]
    cdef uint64_t number, i
    if tag < TUPLE:
        p[0] = unpack_cell(p[0], &cell)
        return object_in(&cell) if cell.kind == OBJECT else scalar_of(&cell)
    p[0] = get_varint(p[0] + 1, &number)
    if tag == TUPLE:
        items = PyTuple_New(number)
        for i in range(number):
            item = unpack_object(p, catalog)
            Py_INCREF(item)
            PyTuple_SET_ITEM(items, i, item)
        return items
    if tag == ENTRY:
        return catalog.entries[number]
    if tag == DICT:
        return unpack_dict(p, number, {}, catalog)
    if tag == INSTANCE:
        return unpack_instance(p, catalog.entries[number], catalog)
    if tag == LIST:
        return [unpack_object(p, catalog) for _ in range(number)]
    if tag == LOCAL_TIME:
        p[0] = unpack_cell(p[0], &cell)
        return to_time(&cell, catalog.entries[number >> 1], number & 1)
    p[0] += number
    if tag == DECIMAL_TEXT:
        return Decimal(text_of(p[0] - number, number))
    if tag == JSON_TEXT:
        return load_json(text_of(p[0] - number, number))
    if pickle is None:
        from mrcore._native.values import pickling as pickle
    return pickle.load_value((p[0] - number)[:number])


cdef inline dict unpack_dict(const uint8_t** p, uint64_t count, dict items, Catalog catalog):
    for _ in range(count):
        key = unpack_object(p, catalog)
        items[key] = unpack_object(p, catalog)
    return items


cdef object unpack_instance(const uint8_t** p, Form form, Catalog catalog):
    cdef uint64_t count
    if form.build == FROM_ITEMS:
        return tuple.__new__(form.kind, unpack_object(p, catalog))
    if form.build == FROM_UUID:
        return form.kind(None, unpack_object(p, catalog))
    value = new_object(form.kind)
    if form.build == FROM_SLOTS:
        for name in form.slots:
            PyObject_GenericSetAttr(value, name, unpack_object(p, catalog))
    else:
        p[0] = get_varint(p[0] + 1, &count)
        unpack_dict(p, count, value.__dict__, catalog)
    return value


cdef object load_json(str text):
    global decode_json
    if decode_json is None:
        from json import JSONDecoder
        decode_json = JSONDecoder().raw_decode
    return decode_json(text)[0]


def foreign_prefix(bytes pickled_function):
    return bytes([FOREIGN]) + len(pickled_function).to_bytes(4, "little") + pickled_function


cdef object maker_of(const Cell* cell):
    global pickle
    if pickle is None:
        from mrcore._native.values import pickling as pickle
    return pickle.load_shared(cell.data[FOREIGN_HEAD:FOREIGN_HEAD + load32(cell.data + 1)])
