# Python values to cells and packed bytes, and back. Everything here needs the GIL.
# Packed bytes may hold pickles, so only those from a trusted source may be unpacked.

from libc.stdint cimport uint8_t

from mrcore._native.base.memory cimport Arena, Buffer
from mrcore._native.values.catalog cimport Catalog
from mrcore._native.values.cells cimport Cell

cdef enum:
    # This tag starts a packed value that is still JSON. A varint size follows, and then that much valid JSON on one
    # line, in UTF-8. It is parsed only when it is unpacked.
    JSON_TEXT = 36
    # This tag starts an OBJECT that is still in another library's form. A 32-bit size follows, and then the pickle of
    # a function, which makes the value from all the bytes after it. Tag, size and pickle are the cell's prefix.
    FOREIGN = 37

# Converts a value to a cell, which borrows from `arena`. A NumPy scalar, or a subclass of str, int or float, becomes
# the plain value.
cdef int to_cell(object value, Cell* cell, Arena arena) except -1
cdef object to_object(const Cell* cell)

# Converts a date or a datetime, of any subclass.
cdef int time_to_cell(object value, Cell* cell) except -1
# Turns a datetime whose zone has rules from an OBJECT into a ZONED cell. Any other cell stays as it is,
# and needs no GIL.
cdef int unwrap_time(Cell* cell) except -1 nogil
# Converts an int. Returns False if it has more digits than a cell holds.
cdef bint int_to_cell(object value, Cell* cell) except -1
# Returns the plain Python value of a NumPy scalar. Anything else is returned as it is.
cdef object from_numpy(object value)

# Packs any picklable value, so that it unpacks as the same type. The catalog must be None if the bytes may leave the
# process. Named tuples, dataclasses, enums and time zones with rules are then pickled.
cdef int pack_object(Buffer out, object value, Catalog catalog) except -1
cdef object unpack_object(const uint8_t** p, Catalog catalog)


cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(object text)
    const uint8_t* PyUnicode_1BYTE_DATA(object text)
    Py_ssize_t PyUnicode_GET_LENGTH(object text)
    object PyUnicode_DecodeUTF8(const char* data, Py_ssize_t size, const char* errors)
    object PyUnicode_AsEncodedString(object text, const char* encoding, const char* errors)


cdef inline object utf8_of(object text, Cell* cell):
    """Points the cell at a str's bytes, which have no slack. They last as long as the object returned."""
    if PyUnicode_IS_COMPACT_ASCII(text):
        cell.data, cell.size = PyUnicode_1BYTE_DATA(text), PyUnicode_GET_LENGTH(text)
        return text
    cdef bytes encoded = PyUnicode_AsEncodedString(text, "utf-8", "surrogatepass")
    cell.data, cell.size = encoded, len(encoded)
    return encoded


cdef inline object text_of(const uint8_t* data, size_t size):
    return PyUnicode_DecodeUTF8(<const char*>data, size, "surrogatepass")
