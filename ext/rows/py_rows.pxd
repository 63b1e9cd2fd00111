# Rows as Python objects. Everything here needs the GIL. The objects made here copy their cells' bytes.

from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM

from mrcore._native.values.cells cimport Cell
from mrcore._native.values.py_values cimport to_object


cdef extern from "rows/named_tuples.h":
    object new_named_tuple "mr_new_named_tuple"(object kind, Py_ssize_t items)

# Returns an iterator over what a user's function gave back. None gives no items. A tuple, dict, str or plain value is
# one item.
cdef object each_result(object result)

# Returns the column names that a dict or a named tuple has, or None.
cdef tuple names_of(object row)


cdef inline object to_row(const Cell* cells, size_t count, object kind):
    """Returns the cells as an instance of `kind`, or only the first value if `kind` is None.

    `kind` must be tuple, or a subclass with no state of its own.
    """
    cdef size_t i
    if kind is None:
        return to_object(cells)
    row = PyTuple_New(count) if kind is tuple else new_named_tuple(kind, count)
    for i in range(count):
        value = to_object(cells + i)
        Py_INCREF(value)
        PyTuple_SET_ITEM(row, i, value)
    return row
