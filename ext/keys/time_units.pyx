"""Refusing a mix of NumPy's time units that would be ordered by unit."""

cimport cython

from mrcore._native.keys.py_keys cimport desc

import sys

from mrcore.errors import InputError

cdef dict modules = sys.modules


@cython.final
cdef class TimeUnits:
    def __init__(self):
        self.firsts = {}

    cdef int check(self, object value, size_t place) except -1:
        if type(value) is desc:
            return self.check((<desc>value).value, place)
        if isinstance(value, (tuple, list)):
            place *= 1000003  # This gives the fields of a tuple places of their own.
            for item in value:
                place += 1
                self.check(item, place)
        elif not isinstance(value, (float, str, int)) and "numpy" in modules:
            if type(value) is modules["numpy"].datetime64 and value == value:
                first = self.firsts.setdefault(place, value)
                if first.dtype != value.dtype and is_in_days(first) != is_in_days(value):
                    cause = f"{first!r} is a date and {value!r} a time, and those do not sort together"
                    raise InputError(f"{cause}; give them one unit, as with .astype('datetime64[s]')")
        return 0


cdef bint is_in_days(object time) except -1:
    return modules["numpy"].datetime_data(time.dtype)[0] in ("Y", "M", "W", "D")
