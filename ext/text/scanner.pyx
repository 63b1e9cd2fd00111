"""Delimited text as batches of cells.

A vector kernel lists the separators of a window of text, and rows of the right width are cut from that list. Anything
else (a stray quote, an empty line, a very long or a bad row) is left to the exact reader in exact_reader.pyx.
"""

cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memchr, memset

from mrcore._native.base.bits cimport load64, unlikely
from mrcore._native.base.byte_reader cimport ByteReader, position, unread, unread_size
from mrcore._native.base.cpu cimport AVX2, AVX512, active_kernel, has_fast_bit_gather
from mrcore._native.base.memory cimport Buffer, append_byte, append_foreign
from mrcore._native.base.utf8 cimport is_utf8, is_utf8_avx2, keep_ascii_avx2
from mrcore._native.rows.batch cimport Batch, Source, column_of, settle
from mrcore._native.text.exact_reader cimport (
    CUT_SHORT,
    WHOLE,
    DialectBytes,
    Outcome,
    Row,
    line_size,
    may_be_defused,
    read_row,
    unquote,
)
from mrcore._native.text.recoding cimport Recoder, recoder_for
from mrcore._native.text.row_shapes cimport BOM, RowShape, ends_in_delimiter
from mrcore._native.text.row_starts cimport late_row_start, likely_row_start
from mrcore._native.text.separators cimport NO_QUOTE, WINDOW, Found, Index, Marks, cut_fields, find_in, has_any_bit
from mrcore._native.text.stray_quotes cimport swallows_rows
from mrcore._native.values.cells cimport BYTES, NOTHING, TEXT, Cell, Kind, set_bytes
from mrcore._native.values.formulas cimport restore_formulas
from mrcore._native.values.number_parsing cimport is_blank

from mrcore.errors import BadRecord, abridged

cdef enum:
    FIRST_WINDOW = 1 << 10  # The window shrinks to this after something irregular, in case more follows.
    EXACT_ROWS = 8  # This many rows are read exactly before the kernel is tried again.
    # A row is held whole, so without a limit an unclosed quote could pull the rest of the file into memory.
    MAX_ROW = 64 << 20
    GUESS_SPAN = 448 << 10  # This many bytes are read to guess where a row starts.
    LONGEST_SKIP = 1 << 20  # Every worker may be skipping the same endless line.
    SKIP_STEP = 16 << 20
    # Only the wanted separators are located if a row has at least this many times as many fields.
    SPARSE_FROM = 2
    # Checking one field by itself costs as much as checking this many bytes of a window. Once such fields are common,
    # some windows are checked whole, and then they are counted again.
    ODD_FIELD_COST = 384
    CHECKED_WINDOWS = 64
    RAW_ROW = -1

ROW_LIMIT = MAX_ROW
WHOLE_ROW = RAW_ROW

cdef struct Pick:
    int field  # RAW_ROW here picks the row as it was written, with its line end.
    Kind kind  # TEXT is checked to be UTF-8, and BYTES is not.
    Kind empty_kind  # This is the kind of a field that is empty and has no quotes.


@cython.final
cdef class Scanner(Source):
    """Reads the rows that start before `stop`, from the reader's position on."""

    cdef ByteReader reader
    cdef RowShape shape
    cdef DialectBytes dialect
    cdef uint8_t[256] suspect_starts  # A row that starts with one of these bytes may be no record.
    cdef size_t fields  # A usual row has this many fields.
    cdef uint64_t stop
    cdef bint skips_empty_rows, restores_formulas
    cdef Buffer picks
    cdef list labels
    cdef Buffer wanted  # This lists the separators around the picked fields, if those are few of a row's.

    cdef Buffer separators  # These are offsets in the window. The first stands for the byte before it.
    cdef Buffer odd  # There is a bit for each byte of the window that may not be taken as it is.
    cdef Buffer inner_lines  # There is a bit for each line feed of the window that ends no row.
    cdef Buffer exact_ends
    cdef size_t window_size
    cdef size_t window_at  # The window starts here in the reader's buffer.
    cdef size_t next_row, window_rows
    cdef bint plain, has_quotes, has_returns, has_translations, has_apostrophes
    cdef size_t odd_fields, windows_to_check
    cdef int exact_rows  # This many rows are still to be read by the exact reader.
    cdef bint ends_in_line_end, is_lost
    cdef Recoder recoder  # This is None if the text is UTF-8.
    cdef readonly uint64_t comment_lines, header_lines  # These count the lines that were passed over.

    def __init__(self, ByteReader reader not None, shape, picks, uint64_t stop):
        """`picks` has (field number, whether it is text, whether an empty one is None, label) for each column."""
        cdef Pick pick
        cdef uint32_t separator
        cdef size_t fields = shape.columns + shape.has_end_delimiter
        self.reader, self.shape, self.fields, self.stop = reader, RowShape(shape), fields, stop
        self.dialect, self.recoder = self.shape.dialect, recoder_for(shape.encoding) if shape.encoding else None
        memset(self.suspect_starts, True, 256 if shape.has_end_delimiter else c" " + 1)
        self.suspect_starts[self.dialect.delimiter] = self.suspect_starts[self.dialect.comment] = True
        self.suspect_starts[BOM & 0xFF] = True  # Files that were joined may each have a byte order mark.
        self.skips_empty_rows = fields > 1 and not shape.dialect.keeps_empty_rows
        self.picks, self.labels = Buffer(), []
        for pick.field, is_text, is_nullable, label in picks:
            pick.kind = TEXT if is_text else BYTES
            pick.empty_kind = NOTHING if is_nullable else pick.kind
            append_foreign(self.picks, &pick, sizeof(Pick))
            self.labels.append(label)
        self.width = len(self.labels)
        self.restores_formulas = self.width and may_be_defused(self.dialect)
        self.wanted = Buffer()
        around = {fields - 1} | {end for field, *_ in picks for end in (field - 1, field) if end >= 0}
        if <size_t>len(around) * SPARSE_FROM <= fields and has_fast_bit_gather():
            for separator in around:
                append_foreign(self.wanted, &separator, sizeof(uint32_t))
        self.separators = Buffer(2 * (WINDOW + 65))
        self.odd, self.inner_lines = Buffer(WINDOW // 8 + 8), Buffer(WINDOW // 8 + 8)
        self.exact_ends = Buffer(4 * fields)
        self.window_size = WINDOW

    @property
    def position(self):
        """Returns the offset at which the next row starts, or -1 if the scanner is lost."""
        return -1 if self.is_lost else min(position(self.reader), self.reader.size)

    def guess_row_start(self):
        """Moves past a line end, to where rows seem to start. Only a reader that arrives from before can be sure.

        If it finds no line end soon, the scanner is lost and reads nothing.
        """
        cdef const uint8_t* p
        with nogil:
            if self.skip_line():
                self.fill(GUESS_SPAN)
                p = likely_row_start(unread(self.reader), unread(self.reader) + unread_size(self.reader), self.shape)
                self.reader.at = p - self.reader.buffer.data
            else:
                self.is_lost, self.stop = True, 0

    cdef bint skip_line(self) except -1 nogil:
        cdef uint64_t limit = position(self.reader) + LONGEST_SKIP
        cdef size_t size
        while position(self.reader) < limit:
            self.fill(WINDOW)
            size = line_size(unread(self.reader), unread(self.reader) + unread_size(self.reader))
            if size < unread_size(self.reader) or self.reader.exhausted:
                self.reader.at += size
                return True
            self.reader.at += size - 1  # The last byte may be a line end, or half of one.
        return False

    def skip_rows(self):
        """Passes over a few megabytes of rows, good or bad. Returns False once `stop` is reached."""
        cdef Batch batch = Batch(self.width, True)
        cdef uint64_t until = self.progress + SKIP_STEP
        with nogil:
            while self.progress < until and batch.load(self):
                settle(batch)
        return self.progress >= until

    def skip_whole_rows(self):
        """Moves to the end of the last whole row in a Buffer that holds only part of the input."""
        cdef Row row
        cdef Found found
        cdef uint16_t* ends = <uint16_t*>self.separators.data
        cdef Outcome outcome
        cdef const uint8_t* text = self.reader.buffer.data
        with nogil:
            self.reader.at = late_row_start(text, text + self.reader.buffer.size, self.dialect) - text
            while True:
                found = self.find_separators(min(unread_size(self.reader), self.window_size), ends, 0)
                # The kernel would take a quote or an escape in a comment for a real one.
                if self.dialect.comment and (found.has_quotes or self.dialect.escape):
                    found.line_ends, found.irregular = 0, True
                self.window_size = FIRST_WINDOW if found.irregular else min(4 * self.window_size, <size_t>WINDOW)
                if found.line_ends:
                    while unread(self.reader)[ends[found.count - 1]] != c"\n":
                        found.count -= 1
                    self.reader.at += ends[found.count - 1] + 1
                    continue
                outcome = self.read_exactly(&row)
                if outcome == CUT_SHORT:
                    break
                self.reader.at += row.size

    cdef int fill(self, size_t wanted) except -1 nogil:
        self.reader.fill(wanted)
        if self.reader.exhausted and not self.ends_in_line_end:
            self.ends_in_line_end = True
            if unread_size(self.reader) and self.reader.buffer.data[self.reader.buffer.size - 1] != c"\n":
                append_byte(self.reader.buffer, c"\n")
        return 0

    cdef Py_ssize_t read(self, Batch batch) except -1 nogil:
        cdef Py_ssize_t rows = 0
        cdef uint64_t before = position(self.reader)
        while not rows and position(self.reader) < self.stop:
            if self.next_row == self.window_rows:
                self.fill(WINDOW)
                if not unread_size(self.reader):
                    break
                if not self.exact_rows:
                    self.search_window()
            rows = self.cut_rows(batch) if self.next_row < self.window_rows else self.read_exact_rows(batch)
        self.progress += position(self.reader) - before
        if unlikely(rows and position(self.reader) > self.reader.size):
            self.drop_added_line_end(batch, rows - 1)
        return rows

    cdef void drop_added_line_end(self, Batch batch, size_t row) noexcept nogil:
        cdef size_t column
        for column in range(self.width):
            if (<Pick*>self.picks.data)[column].field == RAW_ROW and column_of(batch, column)[row].kind != NOTHING:
                column_of(batch, column)[row].size -= 1

    cdef inline Found find_separators(self, size_t size, uint16_t* out, size_t wanted) noexcept nogil:
        cdef Marks marks = Marks(self.dialect.delimiter, self.dialect.quote, self.dialect.escape)
        cdef Index index = Index(
            out, <uint64_t*>self.odd.data, <uint64_t*>self.inner_lines.data, <uint32_t*>self.wanted.data, wanted,
            self.fields,
        )
        return find_in(unread(self.reader), size, marks, index)

    cdef int search_window(self) except -1 nogil:
        """Finds how many consecutive rows at the start of the window are regular records of the right width."""
        cdef uint16_t* ends = <uint16_t*>self.separators.data
        cdef const uint8_t* text = unread(self.reader)
        cdef size_t size = min(unread_size(self.reader), self.window_size)
        cdef Found found = self.find_separators(size, ends + 1, self.wanted.size // sizeof(uint32_t))
        cdef size_t fields = self.fields, rows = 0, most = min(found.count // fields, found.line_ends), i
        cdef size_t start = 0, end
        cdef uint64_t stop = self.stop - position(self.reader)
        cdef uint64_t header_word = self.shape.header_word, header_mask = self.shape.header_mask
        ends[0] = 0xFFFF
        while rows < most and start < stop:
            end = ends[(rows + 1) * fields]
            if text[end] != c"\n":
                break
            if unlikely(self.suspect_starts[text[start]] or load64(text + start) & header_mask == header_word):
                if not self.is_plain_record(text + start, end - start):
                    break
            start = end + 1
            rows += 1
        cdef bint regular = rows == found.line_ends
        if not regular:
            if self.wanted.size:
                self.find_separators(size, ends + 1, 0)
            # Short rows may add up to the right width, which leaves a line end among the delimiters.
            for i in range(1, rows * fields):
                if text[ends[i]] == c"\n" and i % fields:
                    rows = i // fields
                    break
        if (found.has_inner_lines or self.shape.ends_in_returns) and not self.shape.trusts_quotes:
            rows = self.rows_before_stray_quote(text, rows)
        regular = regular and rows == found.line_ends and not found.irregular
        self.window_at, self.next_row, self.window_rows = self.reader.at, 0, rows
        self.plain, self.has_quotes, self.has_returns = found.plain, found.has_quotes, found.has_returns
        if rows and not found.plain:
            self.accept_utf8(text, ends[rows * fields])
        self.has_translations = self.dialect.translates and memchr(text, c"\\", size)
        self.has_apostrophes = found.has_quotes and self.restores_formulas and memchr(text, c"'", size)
        self.exact_rows = EXACT_ROWS if not regular else not rows
        self.window_size = min(4 * self.window_size, <size_t>WINDOW) if regular else FIRST_WINDOW
        return 0

    cdef void accept_utf8(self, const uint8_t* text, size_t size) noexcept nogil:
        """Where many picked fields have letters beyond ASCII, checks all bytes at once. Those are then not odd."""
        cdef size_t words = (size + 63) // 64
        if self.odd_fields * ODD_FIELD_COST > size:
            self.windows_to_check = CHECKED_WINDOWS
        self.odd_fields = 0
        if not self.windows_to_check or self.recoder is not None or active_kernel() not in (AVX2, AVX512):
            return
        self.windows_to_check -= 1
        if is_utf8_avx2(text, size):
            keep_ascii_avx2(text, size, self.odd.data)
            self.plain = not nonzero_words(self.odd.data, words)

    cdef size_t rows_before_stray_quote(self, const uint8_t* text, size_t rows) noexcept nogil:
        """Looks at the window's rows of several lines. The exact reader is left the one that is an error."""
        cdef const uint16_t* ends = <uint16_t*>self.separators.data
        cdef size_t row, start, end
        for row in range(rows):
            start, end = <uint16_t>(ends[row * self.fields] + 1), ends[(row + 1) * self.fields] + 1
            if unlikely(self.shape.ends_in_returns or has_any_bit(self.inner_lines.data, start, end - start)):
                if swallows_rows(text + start, text + end, self.shape):
                    return row
        return rows

    cdef inline bint is_plain_record(self, const uint8_t* p, size_t size) noexcept nogil:
        """Returns False for a row of the right width that is better left to the exact reader."""
        if self.dialect.comment and p[0] == self.dialect.comment or self.is_empty_row(p, size):
            return False
        if self.shape.has_end_delimiter and not ends_in_delimiter(self.shape, p, p + size):
            return False
        return not self.shape.is_header(p, size)

    cdef inline bint is_empty_row(self, const uint8_t* p, size_t size) noexcept nogil:
        cdef size_t i
        for i in range(size):
            if p[i] != self.dialect.delimiter and p[i] != c"\r" and not is_blank(p[i]):
                return False
        return self.skips_empty_rows

    cdef Py_ssize_t cut_rows(self, Batch batch) except -1 nogil:
        cdef size_t fields = self.fields, rows = min(self.window_rows - self.next_row, batch.capacity), row, column
        cdef const uint16_t* ends = <uint16_t*>self.separators.data + self.next_row * fields
        cdef uint64_t origin = self.reader.base + self.window_at
        for row in range(rows):
            batch.origins[row] = origin + <uint16_t>(ends[row * fields] + 1)
        for column in range(self.width):
            self.cut_column(batch, column, ends, rows)
        self.next_row += rows
        self.reader.at = self.window_at + ends[rows * fields] + 1
        return rows

    cdef int cut_column(self, Batch batch, size_t column, const uint16_t* ends, size_t rows) except -1 nogil:
        cdef Pick pick = (<Pick*>self.picks.data)[column]
        cdef const uint8_t* text = self.reader.buffer.data + self.window_at
        cdef Cell* cells = column_of(batch, column)
        cdef size_t fields = self.fields, row, start, end
        if pick.field == RAW_ROW:
            for row in range(rows):
                start, end = <uint16_t>(ends[row * fields] + 1), ends[(row + 1) * fields] + 1
                set_bytes(&cells[row], pick.kind, text + start, end - start)
                if self.recoder is not None:
                    self.recoder.recode(batch, row, &cells[row])
            return 0
        ends += pick.field
        cdef bint is_last = <size_t>pick.field + 1 == fields
        cdef Kind kind = pick.kind, empty = pick.empty_kind
        cdef int quote = self.dialect.quote or NO_QUOTE
        # Each call has its own copy of the loop, without the tests that it does not need.
        if is_last and self.has_returns or self.dialect.trims and self.has_quotes:
            cut_fields(cells, rows, text, ends, fields, kind, empty, quote, is_last, self.dialect.trims)
        elif self.dialect.trims:
            cut_fields(cells, rows, text, ends, fields, kind, empty, NO_QUOTE, False, True)
        elif self.has_quotes:
            cut_fields(cells, rows, text, ends, fields, kind, empty, self.dialect.quote, False, False)
        else:
            cut_fields(cells, rows, text, ends, fields, kind, empty, NO_QUOTE, False, False)
        cdef const uint8_t* odd = self.odd.data
        cdef bint has_translations = self.has_translations
        if self.has_apostrophes:
            for row in range(rows):
                if has_any_bit(odd, cells[row].data - text, cells[row].size):
                    self.cut_again(batch, row, column, ends)
                elif cells[row].data > text and (cells[row].data - 1)[0] == c'"':
                    restore_formulas(&cells[row], self.dialect.unmarked, batch.arena)
        elif has_translations or not self.plain:
            for row in range(rows):
                if unlikely(
                    has_any_bit(odd, cells[row].data - text, cells[row].size)
                    or has_translations and memchr(cells[row].data, c"\\", cells[row].size)
                ):
                    self.cut_again(batch, row, column, ends)
        return 0

    cdef inline int cut_again(self, Batch batch, size_t row, size_t column, const uint16_t* ends) except -1 nogil:
        """Takes a field that holds an odd byte as it was written, and then turns it into its value."""
        cdef Pick pick = (<Pick*>self.picks.data)[column]
        cdef const uint8_t* text = self.reader.buffer.data + self.window_at
        cdef bint is_last = <size_t>pick.field + 1 == self.fields
        cdef Cell* cell = column_of(batch, column) + row
        ends, self.odd_fields = ends + row * self.fields, self.odd_fields + 1
        cut_fields(cell, 1, text, ends, self.fields, pick.kind, pick.kind, NO_QUOTE, is_last, False)
        return self.unquote_field(batch, row, column)

    cdef int unquote_field(self, Batch batch, size_t row, size_t column) except -1 nogil:
        """Turns a field as it was written into its value."""
        cdef Cell* cell = column_of(batch, column) + row
        if self.dialect.trims and is_all_blank(cell):
            cell.size = 0
        if not cell.size:
            cell.kind = (<Pick*>self.picks.data)[column].empty_kind
            return 0
        unquote(cell, self.dialect, batch.arena)
        if self.recoder is not None:
            self.recoder.recode(batch, row, cell)
        elif cell.kind == TEXT and not is_utf8(cell.data, cell.size):
            self.reject_encoding(batch, row, column)
        return 0

    cdef int reject_encoding(self, Batch batch, size_t row, size_t column) except -1 with gil:
        cdef Cell* cell = column_of(batch, column) + row
        cell.kind = NOTHING
        shown = abridged(cell.data[:cell.size])
        return batch.reject(row, f"{self.labels[column]}: {shown} is not UTF-8; name its encoding with --encoding")

    cdef inline Outcome read_exactly(self, Row* row) noexcept nogil:
        cdef const uint8_t* p = unread(self.reader)
        cdef const uint8_t* end = p + unread_size(self.reader)
        cdef Outcome outcome = read_row(p, end, self.dialect, <uint32_t*>self.exact_ends.data, self.fields, row)
        if outcome != WHOLE and outcome != CUT_SHORT:
            # It is unknown where such a row was meant to end, so it is taken to be one line.
            row.size = line_size(p, end)
            if p + row.size == end and (end - 1)[0] != c"\n":
                return CUT_SHORT
        return outcome

    cdef Py_ssize_t read_exact_rows(self, Batch batch) except -1 nogil:
        cdef size_t rows = 0
        cdef Outcome outcome
        cdef Row row
        while self.exact_rows and unread_size(self.reader) and position(self.reader) < self.stop:
            outcome = self.read_exactly(&row)
            if outcome == CUT_SHORT:
                if rows:
                    break  # Reading on would move the rows already taken.
                if self.reader.exhausted or unread_size(self.reader) > MAX_ROW:
                    return self.fail_unfinished_row()
                self.fill(min(2 * unread_size(self.reader), <size_t>MAX_ROW + 2))
                continue
            if outcome == WHOLE and self.has_stray_quote(&row):
                return rows or self.fail_stray_quote()
            if outcome != WHOLE or not self.passes_over(&row):
                self.take_exact_row(batch, rows, outcome, &row)
                self.exact_rows -= 1
                rows += 1
            self.reader.at += row.size
        return rows

    cdef bint passes_over(self, const Row* row) noexcept nogil:
        """Returns True, and counts the row, if the row at the reader's position is not a record."""
        if not row.fields:
            self.comment_lines += 1
            return True
        if not row.filled and self.fields > 1 and (self.skips_empty_rows or row.fields == 1):
            self.empty_rows += 1
            return True
        if self.shape.drops_headers and self.shape.is_header(unread(self.reader), row.size):
            self.header_lines += 1
            return True
        return False

    cdef inline bint has_stray_quote(self, const Row* row) noexcept nogil:
        cdef const uint8_t* text = unread(self.reader)
        return row.fields and not self.shape.trusts_quotes and swallows_rows(text, text + row.size, self.shape)

    cdef int take_exact_row(self, Batch batch, size_t number, Outcome outcome, const Row* row) except -1 nogil:
        cdef const uint32_t* ends = <uint32_t*>self.exact_ends.data
        cdef const uint8_t* text = unread(self.reader)
        cdef bint good = outcome == WHOLE and self.shape.fits(row)
        cdef size_t column, start, end
        cdef Pick pick
        good = good and not (self.shape.refuses_headers and self.shape.is_header(text, row.size))
        batch.origins[number] = position(self.reader)
        for column in range(self.width):
            pick = (<Pick*>self.picks.data)[column]
            start = end = 0
            if good and pick.field < <Py_ssize_t>row.fields:
                start = ends[pick.field - 1] + 1 if pick.field > 0 else 0
                end = row.size if pick.field == RAW_ROW else ends[pick.field]
            set_bytes(&column_of(batch, column)[number], pick.kind if good else NOTHING, text + start, end - start)
            if good and pick.field != RAW_ROW:
                self.unquote_field(batch, number, column)
            elif good and self.recoder is not None:
                self.recoder.recode(batch, number, column_of(batch, column) + number)
        if not good:
            with gil:
                return batch.reject(number, self.shape.fault(outcome, row, text[0]))
        return 0

    cdef int fail_stray_quote(self) except -1 with gil:
        """Raises BadRecord. Such a row is never skipped, because the rows that it holds would go uncounted."""
        remedy = "use --quote none if quotes are plain text here, or --quote '\"' if it is one field"
        remedy += ", or --escape '\\' if quotes follow a backslash"
        raise BadRecord(position(self.reader), f"a quoted field spans lines that look like rows; {remedy}")

    cdef int fail_unfinished_row(self) except -1 with gil:
        """Raises BadRecord. Such a row is never skipped, because it may have swallowed any number of good ones."""
        cause = "an unclosed quote" if self.dialect.quote else "an escape with nothing after it"
        if unread_size(self.reader) > MAX_ROW:
            cause = f"a row past the limit of {MAX_ROW >> 20} MiB" + (f", or {cause}" if self.dialect.quote else "")
        if self.dialect.quote:
            cause += "; use --quote none if quotes are plain text here, or --escape '\\' if they follow a backslash"
        raise BadRecord(position(self.reader), cause)


cdef inline size_t nonzero_words(const uint8_t* words, size_t count) noexcept nogil:
    cdef size_t nonzero = 0, i
    for i in range(count):
        nonzero += load64(words + 8 * i) != 0
    return nonzero


cdef inline bint is_all_blank(const Cell* field) noexcept nogil:
    cdef size_t at = 0
    while at < field.size and is_blank(field.data[at]):
        at += 1
    return at == field.size
