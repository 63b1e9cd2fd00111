# The parts of GNU sort's orderings that depend on a locale. A Locale owns the C library's, and never changes, so any
# number of threads may use it. No method needs the GIL. Text is borrowed, and must not lie in the Buffer it fills.

cimport cython
from libc.stdint cimport uint8_t

from mrcore._native.base.memory cimport Buffer


cdef extern from "<locale.h>":
    ctypedef void* locale_t

cdef enum:
    MONTHS = 12
    LONGEST_MONTH = 64


@cython.final
cdef class Locale:
    cdef locale_t handle
    cdef readonly bint is_plain  # This is the C locale, in which text goes by its bytes.
    cdef uint8_t[256] upper
    cdef uint8_t[256] in_dictionary, printable  # These say which bytes -d and -i keep.
    cdef uint8_t decimal_mark
    cdef int thousands_mark  # This is -1 if there is none.
    cdef char months[MONTHS][LONGEST_MONTH]  # These are in upper case, and have no blanks.

    # Appends the C library's key for each stretch between NULs, and then a NUL. The text must be followed by one.
    # With `is_ended`, another byte after each says whether more follow, so that no result is the start of another.
    cdef int append_collated(self, Buffer out, const uint8_t* text, size_t size, bint is_ended) except -1 nogil
    cdef uint8_t month_of(self, const uint8_t* text, size_t size) noexcept nogil  # Returns 0 if it names none.
    # Rewrites a number in place as the C locale has it, and returns its new size.
    cdef size_t respell_number(self, uint8_t* text, size_t size, bint has_groups) noexcept nogil
