"""Judging the rows of delimited text."""

cimport cython
from libc.string cimport memchr

from mrcore._native.base.bits cimport first_bytes, load64, same_bytes
from mrcore._native.text.exact_reader cimport WHOLE, dialect_of


@cython.final
cdef class RowShape:
    def __init__(self, shape):
        self.dialect, self.columns = dialect_of(shape.dialect), shape.columns
        self.has_end_delimiter, self.is_ragged = shape.has_end_delimiter, shape.is_ragged
        self.drops_headers = shape.drops_headers
        self.header = Buffer()
        self.header.extend(shape.header)
        self.header_mask = first_bytes(self.header.size)
        self.header_word = load64(self.header.data) & self.header_mask if self.header.size else 1

    cdef bint fits(self, const Row* row) noexcept nogil:
        if row.filled > self.columns:
            return False
        return self.is_ragged or self.columns <= row.fields <= self.columns + self.has_end_delimiter

    cdef bint is_header(self, const uint8_t* row, size_t size) noexcept nogil:
        if size > BOM_SIZE and load64(row) & 0xFFFFFF == BOM:
            row, size = row + BOM_SIZE, size - BOM_SIZE
        while size and (row[size - 1] == c"\n" or row[size - 1] == c"\r"):
            size -= 1
        return 0 < size == self.header.size and same_bytes(row, self.header.data, size)

    cdef int note_header(self, Batch batch, uint64_t origin) except -1 with gil:
        self.has_noted_header = True
        fate = "is passed over, as any later one is" if self.drops_headers else "is read as a record"
        return batch.note(("doubt", "header again", ""), origin, f"this line repeats the header, and {fate}")

    cdef int check_inner_line(
        self, Batch batch, const uint8_t* start, const uint8_t* line_feed, const uint8_t* end, uint64_t origin
    ) except -1 nogil:
        if self.has_noted_quote or self.columns < 2:
            return 0
        cdef const uint8_t* after = <const uint8_t*>memchr(line_feed + 1, c"\n", end - line_feed - 1)
        cdef const uint8_t* before = line_feed
        if not self.is_row(line_feed + 1, after if after else end):
            return 0
        while before > start and (before - 1)[0] != c"\n":
            before -= 1
        if self.is_row(before, line_feed):
            self.has_noted_quote = True
            note_stray_quote(batch, origin + (before - start))
        return 0

    cdef bint is_row(self, const uint8_t* start, const uint8_t* end) noexcept nogil:
        """Returns True if a line has a row's number of delimiters. Commas followed by spaces are taken for prose."""
        cdef uint8_t delimiter = self.dialect.delimiter
        cdef uint32_t delimiters = 0, spaced = 0
        cdef size_t at, size = end - start
        for at in range(size):
            delimiters += start[at] == delimiter
        if delimiters + 1 != self.columns + self.has_end_delimiter:
            return False
        for at in range(size):
            spaced += start[at] == c"," and start[at + 1] == c" "
        return delimiter != c"," or self.dialect.trims or spaced < delimiters

    cdef str fault(self, Outcome outcome, const Row* row, uint8_t first_byte):
        if outcome != WHOLE:
            cause = f"field {row.fields + 1} has text after its closing quote, or an unclosed quote"
            remedy = "use --quote none if quotes are plain text here"
        else:
            cause = f"{row.fields} field{'s' if row.fields != 1 else ''} where {self.columns} are expected"
            if row.fields < self.columns:
                remedy = "--ragged fills up short rows"
            elif row.filled <= self.columns:
                remedy = "--ragged drops empty fields at the end"
            else:
                remedy = f"if {chr(self.dialect.delimiter)!r} is not the delimiter, name it with --delimiter"
        if first_byte == c"#":
            remedy = "--comment '#' passes over comments"
        return f"{cause}; {remedy}, and --skip-bad-records leaves such rows out"


cdef int note_stray_quote(Batch batch, uint64_t origin) except -1 with gil:
    cause = "a quoted field spans lines that look like rows; use --quote none if quotes are plain text"
    return batch.note(("doubt", "stray quote", ""), origin, cause)
