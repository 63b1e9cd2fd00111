# What many Python records have in common: their classes, the keys of their dicts, their time zones and their enums. A
# packed value names these by number, so it can be unpacked only with the same catalog. Everything here needs the GIL.

cimport cython

cdef enum Build:
    OPAQUE  # Only pickle knows how to make one.
    CONSTANT  # Each instance is entered in the catalog.
    FROM_ITEMS  # This is a named tuple.
    FROM_DICT  # This is a dataclass.
    FROM_SLOTS  # This is a dataclass with slots.
    FROM_UUID

cdef enum:
    NOT_ENTERED = -1  # The catalog is full.


@cython.final
cdef class Form:
    # A Form says how the instances of one class are taken apart and put together again.
    cdef type kind
    cdef Build build
    cdef tuple slots
    cdef Py_ssize_t number


@cython.final
cdef class Catalog:
    # A Catalog keeps its entries alive. It is of bounded size, and never drops one.
    cdef list entries
    cdef dict numbers  # A name is found by its value, and anything else by its address.
    cdef Form last_form

    cdef Py_ssize_t enter(self, object key, object entry) except -2
    cdef Form form_of(self, type kind)
