# A line as a record under GNU sort's options, and back. Serves one thread and needs no GIL.
# A line is given without its terminator, and obeys the slack rule (bits.pxd).
#
#     key   = each sort key | the rest, unless the sort is stable
#     value = size of the rest | for each lifted key: gap, offset, size | the rest, if the sort is stable
#
# A key that is whole fields as they stand is lifted out of the line, so that its bytes are stored once: it is at
# `offset` in the record, and goes back after `gap` more bytes of the rest. Where all keys tie, the rests order two
# lines as the whole lines would. The numbers are varints, and all text is shifted (shift.h).
#
# With no key and no -r, the record's key is the line itself and it has no value.

cimport cython
from libc.stdint cimport uint8_t

from mrcore._native.base.memory cimport Buffer
from mrcore._native.sort.records cimport Record


cdef extern from "lines/shift.h" nogil:
    ctypedef struct Shifting "mr_shifting":
        uint8_t[16] terminator
        uint8_t[16] flip  # 0xFF to descend

cdef struct KeyPlace:
    size_t field  # from 0
    size_t byte  # how many to pass; as an end, 0 is the whole field
    bint skips_blanks

cdef struct SortKey:
    KeyPlace start, end
    uint8_t ordering  # the option's letter, or 0 for text
    Shifting shifting
    bint folds
    bint is_one_field
    # Of the last line encoded:
    const uint8_t* text
    size_t size
    size_t offset


@cython.final
cdef class LineCoder:
    cdef uint8_t terminator
    cdef bint plain
    cdef bint unique
    cdef bint stable
    cdef bint uses_vectors
    cdef Shifting shifting  # of the rest
    cdef int separator  # or BLANKS
    cdef SortKey* keys
    cdef SortKey** lifted  # in the line's order
    cdef size_t key_count, lifted_count, rest_size
    cdef Buffer storage, folded

    cdef int append_key(self, Buffer out, const uint8_t* line, size_t size) except -1 nogil
    # For the line last given to append_key. Not if `plain`.
    cdef int append_value(self, Buffer out, const uint8_t* line, size_t size) except -1 nogil
    # With its terminator. Not if `plain`.
    cdef int append_line(self, Buffer out, const Record* record) except -1 nogil
