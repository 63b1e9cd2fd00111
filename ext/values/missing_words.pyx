"""Recognizing the words with which R, SQL, Excel, Python and Hive write a missing value."""

cimport cython
from libc.string cimport strlen


cdef extern from "<strings.h>" nogil:
    int strncasecmp(const char* a, const char* b, size_t size)

USUAL_WORDS = ("NA", "N/A", "#N/A", "NULL", "None", "\\N")


def may_be_value(word):
    return any(map(str.isdigit, word)) or word.lower() in ("t", "f", "y", "n", "true", "false", "yes", "no")


@cython.final
cdef class MissingWords:
    def __init__(self, more_words):
        words = [word.strip() for word in (*USUAL_WORDS, *more_words)]
        self.words = "".join(f"{word}\0" for word in words).encode()
        self.start = self.words
        self.end = self.start + len(self.words)
        self.may_be_values = any(map(may_be_value, words))

    cdef bint has(self, const Cell* text) noexcept nogil:
        cdef const char* word = self.start
        cdef size_t size
        while word < self.end:
            size = strlen(word)
            if size == text.size and not strncasecmp(word, <const char*>text.data, size):
                return True
            word += size + 1
        return False
