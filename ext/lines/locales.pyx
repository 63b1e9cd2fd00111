"""Collation, month names and the marks in numbers, from the C library."""

cimport cython
from libc.string cimport strlen

from mrcore._native.base.memory cimport append_byte, room
from mrcore._native.lines.gnu_orders cimport is_blank, is_digit, skip_blanks

import os

from mrcore.errors import JobError


cdef extern from "<locale.h>" nogil:
    const int LC_ALL_MASK
    locale_t newlocale(int categories, const char* name, locale_t base)
    void freelocale(locale_t locale)

cdef extern from "<langinfo.h>" nogil:
    const int ABMON_1, RADIXCHAR, THOUSEP
    const char* nl_langinfo_l(int item, locale_t locale)

cdef extern from "<ctype.h>" nogil:
    int isalnum_l(int byte, locale_t locale)
    int isprint_l(int byte, locale_t locale)
    int toupper_l(int byte, locale_t locale)

cdef extern from "<string.h>" nogil:
    size_t strxfrm_l(char* to, const char* text, size_t room, locale_t locale)

cdef enum:
    USUAL_GROWTH = 12  # A key has a few bytes for each character, at each of four levels.


@cython.final
cdef class Locale:
    def __cinit__(self, str name):
        self.handle = newlocale(LC_ALL_MASK, os.fsencode(name), NULL)
        if not self.handle:
            raise JobError(f"the locale {name!r} is not installed; `locale -a` lists those that are")
        self.is_plain = name in ("C", "POSIX")
        for byte in range(256):
            self.upper[byte], self.printable[byte] = toupper_l(byte, self.handle), isprint_l(byte, self.handle) != 0
            self.in_dictionary[byte] = is_blank(byte) or isalnum_l(byte, self.handle) != 0
        cdef bytes decimal = nl_langinfo_l(RADIXCHAR, self.handle), thousands = nl_langinfo_l(THOUSEP, self.handle)
        self.decimal_mark = ord(decimal if len(decimal) == 1 else b".")
        self.thousands_mark = ord(thousands) if len(thousands) == 1 else -1
        for month in range(MONTHS):
            letters = b"".join(bytes(nl_langinfo_l(ABMON_1 + month, self.handle)).split())
            for place, letter in enumerate(letters[:LONGEST_MONTH - 1]):
                self.months[month][place] = self.upper[letter]

    def __dealloc__(self):
        if self.handle:
            freelocale(self.handle)

    cdef int append_collated(self, Buffer out, const uint8_t* text, size_t size, bint is_ended) except -1 nogil:
        cdef const char* p = <const char*>text
        cdef const char* end = p + size
        cdef size_t space, made
        while p < end + is_ended:
            space = USUAL_GROWTH * min(strlen(p), <size_t>4096) + USUAL_GROWTH
            while (made := strxfrm_l(<char*>room(out, space), p, space, self.handle)) >= space:
                space = made + 1
            out.size += made + 1
            p += strlen(p) + 1
            if is_ended:
                append_byte(out, p <= end)
        return 0

    cdef uint8_t month_of(self, const uint8_t* text, size_t size) noexcept nogil:
        cdef const uint8_t* start = skip_blanks(text, text + size)
        cdef size_t left = text + size - start, at
        cdef int month
        for month in range(MONTHS):
            at = 0
            while at < left and self.months[month][at] and <uint8_t>self.months[month][at] == self.upper[start[at]]:
                at += 1
            if not self.months[month][at]:
                return month + 1
        return 0

    cdef size_t respell_number(self, uint8_t* text, size_t size, bint has_groups) noexcept nogil:
        cdef size_t at = skip_blanks(text, text + size) - text, kept
        cdef bint keeps_unit = True, is_after_digit = False
        at += at < size and text[at] == c"-"
        kept = at
        while has_groups and at < size and (is_digit(text[at]) or text[at] == self.thousands_mark):
            if is_digit(text[at]):
                text[kept] = text[at]
                kept += 1
            elif not (is_after_digit and at + 1 < size and is_digit(text[at + 1])):
                keeps_unit = False  # GNU sort passes over such a mark in a number, but then sees no unit after it.
            is_after_digit = is_digit(text[at])
            at += 1
        while at < size and (keeps_unit or is_digit(text[at]) or text[at] == self.decimal_mark):
            text[kept] = c"." if text[at] == self.decimal_mark else c"!" if text[at] == c"." else text[at]
            kept, at = kept + 1, at + 1
        return kept
