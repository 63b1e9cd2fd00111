# A page of a flat column, with what its chunk's description needs to know of it. All of it needs the GIL.

cimport cython


@cython.final
cdef class EncodedPage:
    cdef bint is_dictionary, is_indexed
    cdef size_t rows, values, string_bytes
    cdef object least, greatest  # Both are None if it has no values, or if those can have no bounds.
    cdef size_t start, size  # Until it is compressed, its body lies here in a PageCompressor.
    cdef size_t header_size
    cdef bytes stored  # This is its header and its compressed body.
