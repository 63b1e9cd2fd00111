# Rows as Python objects. Everything here needs the GIL.

from cpython.object cimport PyTypeObject
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM

from mrcore._native.values.cells cimport Cell
from mrcore._native.values.py_values cimport to_object


cdef extern from "Python.h":
    object PyType_GenericAlloc(PyTypeObject* kind, Py_ssize_t items)

# An iterator over what a user's function gave back. None is nothing; a tuple, dict, str or plain value is one thing.
cdef object each_result(object result)

# The column names that a dict or a named tuple has, or None.
cdef tuple names_of(object row)


cdef inline object to_row(const Cell* cells, size_t count, object kind):
    """An instance of `kind`, which is tuple or a subclass with no state of its own. If it is None, the first value."""
    cdef size_t i
    if kind is None:
        return to_object(cells)
    row = PyTuple_New(count) if kind is tuple else PyType_GenericAlloc(<PyTypeObject*>kind, count)
    for i in range(count):
        value = to_object(cells + i)
        Py_INCREF(value)
        PyTuple_SET_ITEM(row, i, value)
    return row
