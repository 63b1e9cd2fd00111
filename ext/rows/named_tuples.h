/* Making an instance of a subclass of tuple, whose items the caller then sets. */
#ifndef MR_NAMED_TUPLES_H
#define MR_NAMED_TUPLES_H
#include <Python.h>

static inline PyObject *mr_new_named_tuple(PyObject *kind, Py_ssize_t count) {
    PyObject *row = PyType_GenericAlloc((PyTypeObject *)kind, count);
#if PY_VERSION_HEX >= 0x030E0000
    if (row) ((PyTupleObject *)row)->ob_hash = -1; /* A tuple caches its hash, and 0 would pass for one. */
#endif
    return row;
}
#endif
