"""The catalog of one sort's Python records."""

cimport cython

import copyreg
import sys
from enum import Enum

cdef enum:
    MAX_ENTRIES = 4096  # Dicts whose keys are data would otherwise fill the memory.

PICKLING_HOOKS = (
    "__new__", "__reduce__", "__reduce_ex__", "__getnewargs__", "__getnewargs_ex__", "__getstate__", "__setstate__"
)


@cython.final
cdef class Form:
    def __init__(self, kind):
        self.kind, self.build = <type>kind, OPAQUE  # Cython's own check would refuse a class with a metaclass.
        if issubclass(kind, Enum):
            self.build = CONSTANT
        elif issubclass(kind, tuple):
            if hasattr(kind, "_make") and not kind.__dictoffset__:
                self.build = FROM_ITEMS
        elif kind is getattr(sys.modules.get("uuid"), "UUID", None):
            self.build = FROM_UUID
        elif hasattr(kind, "__dataclass_fields__") and is_plainly_pickled(kind):
            self.slots = tuple(copyreg._slotnames(kind))
            if not (self.slots and kind.__dictoffset__):
                self.build = FROM_DICT if kind.__dictoffset__ else FROM_SLOTS


cdef bint is_plainly_pickled(object kind) except -1:
    """Returns True if pickle would only copy the attributes. A frozen dataclass with slots has hooks that do that."""
    for name in PICKLING_HOOKS:
        hook = getattr(kind, name, None)
        if hook is not getattr(object, name, None) and getattr(hook, "__module__", None) != "dataclasses":
            return False
    return kind not in copyreg.dispatch_table


cdef Form UNKNOWN = Form(object)


@cython.final
cdef class Catalog:
    def __cinit__(self):
        self.entries, self.numbers, self.last_form = [], {}, UNKNOWN

    cdef Py_ssize_t enter(self, object key, object entry) except -2:
        number = self.numbers.get(key)
        if number is None:
            if len(self.entries) == MAX_ENTRIES:
                return NOT_ENTERED
            number = self.numbers[key] = len(self.entries)
            self.entries.append(entry)
        return number

    cdef Form form_of(self, type kind):
        if kind is not self.last_form.kind:
            number = self.numbers.get(address := <size_t><void*>kind)
            if number is not None:
                self.last_form = self.entries[<Py_ssize_t>number]
            elif len(self.entries) == MAX_ENTRIES:
                return UNKNOWN
            else:
                self.last_form = Form(kind)
                self.last_form.number = self.enter(address, self.last_form)
        return self.last_form
