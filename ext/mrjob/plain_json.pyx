"""`json.dumps` and `json.loads` without their cost per call.

Only plain values are handled here. All else, and every error, is left to the `json` module, so the bytes are its own.
"""

from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.math cimport isfinite
from libc.stdint cimport uint8_t, uint64_t

from mrcore._native.base.memory cimport append_byte, append_foreign

import json


cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)

cdef enum:
    DEEPEST = 32  # A deeper value may be circular, so it is left to the `json` module.
    MOST_DIGITS = 18  # This many digits always fit 63 bits.

cdef object quote = json.encoder.encode_basestring_ascii
cdef object scan = json.JSONDecoder().scan_once


cdef int encode(Buffer out, value) except -1:
    cdef size_t start = out.size
    if not encode_plain(out, value, 0):
        out.size = start
        append_text(out, json.dumps(value))
    return 0


cdef int encode_plain(Buffer out, value, int depth) except -1:
    """Appends the value as JSON. Returns 0 if the value, or something in it, is not plain."""
    kind = type(value)
    if kind is str:
        encode_string(out, value)
    elif kind is int:
        encode_integer(out, value)
    elif value is None or kind is bool:
        append_text(out, "null" if value is None else "true" if value else "false")
    elif kind is float and isfinite(value):
        append_text(out, repr(value))
    elif (kind is list or kind is tuple) and depth < DEEPEST:
        return encode_items(out, value, depth + 1)
    elif kind is dict and depth < DEEPEST:
        return encode_members(out, value, depth + 1)
    else:
        return 0
    return 1


cdef int encode_items(Buffer out, items, int depth) except -1:
    append_byte(out, b"[")
    cdef size_t start = out.size
    for item in items:
        if out.size > start:
            append_foreign(out, <char*>b", ", 2)
        if not encode_plain(out, item, depth):
            return 0
    append_byte(out, b"]")
    return 1


cdef int encode_members(Buffer out, dict members, int depth) except -1:
    append_byte(out, b"{")
    cdef size_t start = out.size
    for name, item in members.items():
        if type(name) is not str:
            return 0
        if out.size > start:
            append_foreign(out, <char*>b", ", 2)
        encode_string(out, name)
        append_foreign(out, <char*>b": ", 2)
        if not encode_plain(out, item, depth):
            return 0
    append_byte(out, b"}")
    return 1


cdef int encode_string(Buffer out, str text) except -1:
    cdef Py_ssize_t size = 0
    cdef const char* data = PyUnicode_AsUTF8AndSize(text, &size) if PyUnicode_IS_ASCII(text) else NULL
    if not data or has_escapes(data, size):
        return append_text(out, quote(text))
    append_byte(out, b'"')
    append_foreign(out, data, size)
    return append_byte(out, b'"')


cdef int encode_integer(Buffer out, number) except -1:
    cdef int overflow
    cdef long long value = PyLong_AsLongLongAndOverflow(number, &overflow)
    if overflow:
        return append_text(out, repr(number))
    cdef uint8_t[20] digits
    cdef size_t at = sizeof(digits)
    cdef uint64_t rest = -<uint64_t>value if value < 0 else <uint64_t>value
    while rest or at == sizeof(digits):
        at -= 1
        digits[at] = c'0' + rest % 10
        rest //= 10
    if value < 0:
        append_byte(out, b"-")
    return append_foreign(out, digits + at, sizeof(digits) - at)


cdef inline int append_text(Buffer out, str text) except -1:
    cdef Py_ssize_t size
    cdef const char* data = PyUnicode_AsUTF8AndSize(text, &size)
    return append_foreign(out, data, size)


cdef inline bint has_escapes(const char* p, Py_ssize_t size) noexcept:
    cdef uint8_t found = 0, byte
    cdef Py_ssize_t i
    for i in range(size):
        byte = p[i]
        found |= (byte < 0x20) | (byte == 0x7F) | (byte == c'"') | (byte == c'\\')
    return found


cdef object decode(const char* p, Py_ssize_t size):
    if size >= 2 and p[0] == c'"' and p[size - 1] == c'"' and not has_escapes(p + 1, size - 2):
        return PyUnicode_DecodeUTF8(p + 1, size - 2, NULL)
    cdef long long number = natural_number(p, size)
    if number >= 0:
        return number
    text = PyUnicode_DecodeUTF8(p, size, NULL)
    try:
        value, end = scan(text, 0)
        if end == len(text):
            return value
    except StopIteration:
        pass
    return json.loads(text)


cdef inline long long natural_number(const char* p, Py_ssize_t size) noexcept:
    """Returns the value of a JSON integer of up to MOST_DIGITS digits and no sign, or -1 for any other text."""
    cdef long long number = 0
    cdef Py_ssize_t i
    if not 0 < size <= MOST_DIGITS or (p[0] == c'0' and size > 1):
        return -1
    for i in range(size):
        if not c'0' <= p[i] <= c'9':
            return -1
        number = 10 * number + (p[i] - c'0')
    return number
