"""Lines cut at their first tab, as Hadoop's KeyValueTextInputFormat reads them."""

cimport cython
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memchr

from mrcore._native.base.bits cimport bytes_equal, load64, zero_bytes
from mrcore._native.base.byte_reader cimport ByteReader, position, unread, unread_size
from mrcore._native.base.memory cimport Buffer
from mrcore._native.base.utf8 cimport is_utf8
from mrcore._native.hadoop.writables cimport MAX_RECORD
from mrcore._native.rows.batch cimport Batch, Source, column_of
from mrcore._native.values.cells cimport BYTES, NOTHING, TEXT, Cell, set_bytes

from mrcore.errors import BadRecord, abridged

cdef enum:
    IS_VALUE = 1
    AS_BYTES = 2


@cython.final
cdef class KeyValueSource(Source):
    """Reads the lines from the reader's position to `stop`, which must follow a line end or end the input."""

    cdef ByteReader reader
    cdef uint64_t stop
    cdef Buffer picks

    def __init__(self, ByteReader reader not None, uint64_t stop, picks):
        """`picks` has (0 for the key or 1 for the value, whether it is wanted as bytes) for each column."""
        self.reader, self.stop, self.picks = reader, stop, Buffer()
        self.picks.extend(bytes([field * IS_VALUE | as_bytes * AS_BYTES for field, as_bytes in picks]))
        self.width = self.picks.size

    cdef Py_ssize_t read(self, Batch batch) except -1 nogil:
        cdef uint64_t before = position(self.reader)
        cdef size_t rows = 0, left, size
        cdef const uint8_t* p
        while rows < batch.capacity and position(self.reader) < self.stop:
            p, left = unread(self.reader), min(<uint64_t>unread_size(self.reader), self.stop - position(self.reader))
            size = line_size(p, left)
            # Two bytes of a line end must be in view, to tell CR from CRLF.
            if size + 2 > left and position(self.reader) + left < self.stop:
                if rows:
                    break  # Reading on would move the rows already taken.
                if left >= MAX_RECORD + 2:
                    with gil:
                        raise BadRecord(position(self.reader), f"a line past the limit of {MAX_RECORD >> 20} MiB")
                self.reader.fill(min(2 * left + 2, <size_t>MAX_RECORD + 2))
                continue
            batch.origins[rows] = position(self.reader)
            self.take_line(batch, rows, p, size)
            rows += 1
            self.reader.at += min(size + 1 + (size + 1 < left and p[size] == c"\r" and p[size + 1] == c"\n"), left)
        self.progress += position(self.reader) - before
        return rows

    cdef int take_line(self, Batch batch, size_t row, const uint8_t* p, size_t size) except -1 nogil:
        cdef const uint8_t* tab = <uint8_t*>memchr(p, c"\t", size)
        cdef size_t key_size = <size_t>(tab - p) if tab else size, value_at = min(key_size + 1, size), column
        cdef uint8_t pick
        cdef Cell* cell
        for column in range(self.width):
            pick, cell = self.picks.data[column], column_of(batch, column) + row
            if pick & IS_VALUE:
                set_bytes(cell, BYTES if pick & AS_BYTES else TEXT, p + value_at, size - value_at)
            else:
                set_bytes(cell, BYTES if pick & AS_BYTES else TEXT, p, key_size)
            if cell.kind == TEXT and not is_utf8(cell.data, cell.size):
                reject_encoding(batch, row, cell)
        return 0


cdef int reject_encoding(Batch batch, size_t row, Cell* cell) except -1 with gil:
    cell.kind = NOTHING
    return batch.reject(row, f"{abridged(cell.data[:cell.size])} is not UTF-8; name its encoding with --encoding")


cdef inline size_t line_size(const uint8_t* p, size_t left) noexcept nogil:
    """Returns the line's size without its line end, or `left` if it has none."""
    cdef size_t at = 0
    cdef uint64_t ends
    while at < left:
        ends = bytes_equal(load64(p + at), c"\n") | bytes_equal(load64(p + at), c"\r")
        if ends:
            return min(at + zero_bytes(ends), left)
        at += 8
    return left
