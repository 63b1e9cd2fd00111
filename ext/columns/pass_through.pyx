"""The rows of a table that passes through a sort unread.

A record's value is then its row's columns, each packed (value_packing.pxd), or nothing if the whole row is null. Where
the first key field is a column of whole numbers or dates, that column is left out. It is put back first in the row.
"""

cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from mrcore._native.base.bits cimport copy, load32, prefetch, prefetch_far, store64, unlikely
from mrcore._native.base.memory cimport Arena, Buffer, append, room
from mrcore._native.columns.value_unpacking cimport Unpacker
from mrcore._native.keys.key_encoding cimport read_field, read_small_number
from mrcore._native.rows.batch cimport BATCH_ROWS
from mrcore._native.rows.sinks cimport Sink
from mrcore._native.sort.grouping cimport Grouping, next_member
from mrcore._native.sort.merge cimport Merge
from mrcore._native.sort.records cimport MAX_HEADER, SAME_KEY, Record, put_header, read_record, value_of
from mrcore._native.values.cells cimport BYTES, INTEGER, NOTHING, Cell, set_bytes

cdef enum:
    STRIP_ROWS = 128  # The cache lines at which this many rows are being read stay in the first-level cache.
    STRIP_BYTES = 512 << 10
    WRITE_AHEAD = 1024
    WHOLE_NUMBER = 9  # A packed number takes at most this many bytes.


@cython.final
cdef class PassThroughRows:
    """Reads whole rows from a merge. `null_row` has a packed null for each column that its records hold."""

    cdef Merge records
    cdef Grouping grouping  # It is None if groups do not matter.
    cdef uint64_t wanted, taken  # If `wanted` is 0, the rows come a group at a time.
    cdef readonly uint64_t rows_out
    cdef size_t prefix_size
    cdef bint has_key_column
    cdef Buffer null_row
    cdef Arena arena

    def __init__(self, Merge records not None, size_t prefix_size, bint has_key_column, null_row):
        self.records, self.prefix_size, self.has_key_column = records, prefix_size, has_key_column
        self.null_row, self.arena = Buffer(), Arena()
        self.null_row.extend(null_row)

    def keep_first(self, uint64_t count, int group_fields):
        """Has it give only the first `count` rows of each group."""
        self.grouping, self.wanted = Grouping(self.records, self.prefix_size, group_fields), count

    def by_group(self, int group_fields):
        """Has its rows end with each group, until `next_group` is called."""
        self.grouping = Grouping(self.records, self.prefix_size, group_fields)

    def next_group(self):
        """Returns the encoded natural key of the next group, or None at the end."""
        return self.grouping.next_key()

    cdef inline bint advance(self) except -1 nogil:
        if self.grouping is None:
            return self.records.advance()
        if not self.wanted:
            return next_member(self.grouping)
        while self.taken == self.wanted or not next_member(self.grouping):
            if not self.grouping.next_group():
                return False
            self.taken = 0
        self.taken += 1
        return True

    def fill(self, Buffer out not None, size_t limit):
        """Appends them as records with no key, until `out` has `limit` bytes. Returns False at the end."""
        with nogil:
            while out.size < limit and self.advance():
                self.append_row(out, True)
        return out.size >= limit

    def unbundle(self, Buffer out not None, size_t limit):
        """Does as `fill`, for records that are bundles of rows (row_bundles.pyx)."""
        with nogil:
            while out.size < limit and self.advance():
                append(out, value_of(self.records.record) + 4, self.records.record.value_size - 4)
                self.rows_out += load32(value_of(self.records.record))
        return out.size >= limit

    cdef inline int append_row(self, Buffer out, bint has_header) except -1 nogil:
        cdef const uint8_t* value = value_of(self.records.record)
        cdef size_t size = self.records.record.value_size, key_size = 0
        cdef Cell key
        if size > 48:  # The run's next record is wanted many rows later, and may be longer than the merge fetches.
            prefetch(value + size + 64)
            prefetch_far(value + size + 448)
        if unlikely(not size):
            value, size = self.null_row.data, self.null_row.size
        cdef uint8_t* p = room(out, MAX_HEADER + WHOLE_NUMBER + size)
        prefetch(p + WRITE_AHEAD)
        if self.has_key_column:
            key.kind = INTEGER
            if not read_small_number(self.records.record.key + self.prefix_size, &key.ticks):
                read_field(self.records.record.key + self.prefix_size, value_of(self.records.record), &key, self.arena)
            key_size = 1 + 8 * (key.kind != NOTHING)
        if has_header:
            p = put_header(p, SAME_KEY, 0, key_size + size)
        if key_size:
            p[0] = key_size - 1
            store64(p + 1, key.ticks)  # A number's low half lies where a date's days do.
            p += key_size
        copy(p, value, size)
        out.size = p + size - out.data
        self.rows_out += 1
        return 0


@cython.final
cdef class PassThroughSink(Sink):
    """Writes what PassThroughRows would, for rows that are not sorted or that are joined.

    A row ends in a cell of packed columns for each of the `null_rows`, which stands in if that is None.
    """

    cdef Buffer null_rows, parts

    def __init__(self, null_rows):
        self.null_rows, self.parts = Buffer(), Buffer(len(null_rows) * sizeof(Cell))
        self.null_rows.extend(b"".join(null_rows))
        cdef const uint8_t* p = self.null_rows.data
        for null_row in null_rows:
            set_bytes(<Cell*>(self.parts.data + self.parts.size), BYTES, p, len(null_row))
            p, self.parts.size = p + len(null_row), self.parts.size + sizeof(Cell)

    cdef int write(self, Buffer out, const Cell* row, size_t width) except -1 nogil:
        cdef const Cell* nulls = <Cell*>self.parts.data
        cdef const Cell* part
        cdef size_t count = self.parts.size // sizeof(Cell), size = 0, i
        row += width - count
        for i in range(count):
            size += (row if row[i].kind != NOTHING else nulls)[i].size
        cdef uint8_t* p = put_header(room(out, MAX_HEADER + size), SAME_KEY, 0, size)
        prefetch(p + WRITE_AHEAD)
        for i in range(count):
            part = (row if row[i].kind != NOTHING else nulls) + i
            copy(p, part.data, part.size)
            p += part.size
        out.size = p - out.data
        return 0

    cdef bint write_all(
        self, Buffer out, Cell** columns, size_t width, const uint16_t* rows, size_t count
    ) except -1 nogil:
        cdef size_t parts = self.parts.size // sizeof(Cell)
        # With the number of parts as a constant, the compiler makes a loop for each.
        if parts == 1:
            write_parts(out, columns + width - 1, <Cell*>self.parts.data, 1, rows, count)
        elif parts == 2:
            write_parts(out, columns + width - 2, <Cell*>self.parts.data, 2, rows, count)
        return parts in (1, 2)


cdef inline int write_parts(
    Buffer out, Cell** columns, const Cell* nulls, size_t parts, const uint16_t* rows, size_t count
) except -1 nogil:
    cdef const Cell* chosen[2 * BATCH_ROWS]
    cdef const Cell* cell
    cdef size_t total = 0, size, i, part
    for i in range(count):
        for part in range(parts):
            cell = columns[part] + rows[i]
            chosen[parts * i + part] = cell = cell if cell.kind != NOTHING else nulls + part
            total += cell.size
    cdef uint8_t* p = room(out, count * MAX_HEADER + total)
    for i in range(count):
        size = 0
        for part in range(parts):
            size += chosen[parts * i + part].size
        prefetch(p + WRITE_AHEAD)
        p = put_header(p, SAME_KEY, 0, size)
        for part in range(parts):
            cell = chosen[parts * i + part]
            size = cell.size
            copy(p, cell.data, size)
            p += size
    out.size = p - out.data
    return 0


@cython.final
cdef class RowUnpacker:
    """Does as a Transposer, for pass-through rows. `places` says where each of their columns belongs in a batch."""

    cdef Unpacker columns
    cdef object places
    cdef Buffer strip
    cdef size_t strip_rows
    cdef public uint64_t rows

    def __init__(self, Unpacker columns not None, places):
        self.columns, self.places, self.strip = columns, places, Buffer()
        self.strip_rows = 1 if columns.is_cramped else STRIP_ROWS

    def add_from(self, PassThroughRows rows not None, size_t limit):
        """Adds rows until the batch has about `limit` bytes or no room. Returns False at their end."""
        cdef const uint8_t* starts[STRIP_ROWS]
        cdef size_t[STRIP_ROWS] offsets
        cdef size_t count = 1, i
        with nogil:
            while count and self.has_room() and self.columns.size() < limit:
                count = self.strip.size = 0
                while count < self.strip_rows and self.strip.size < STRIP_BYTES and rows.advance():
                    offsets[count] = self.strip.size
                    rows.append_row(self.strip, False)
                    count += 1
                for i in range(count):
                    starts[i] = self.strip.data + offsets[i]
                self.columns.unpack(starts, count, 1)
        return count != 0

    def add(self, Buffer row_block not None, size_t offset):
        cdef const uint8_t* starts[STRIP_ROWS]
        cdef const uint8_t* p = row_block.data + offset
        cdef const uint8_t* end = row_block.data + row_block.size
        cdef size_t count
        cdef Record record
        cdef uint32_t key_offset
        with nogil:
            while p < end and self.has_room():
                count = 0
                while p < end and count < self.strip_rows:
                    prefetch_far(p + 2048)
                    p = read_record(p, &key_offset, &record)
                    starts[count] = value_of(&record)
                    count += 1
                self.columns.unpack(starts, count, 1)
        return p - row_block.data

    cdef inline bint has_room(self) noexcept nogil:
        return not self.columns.is_cramped or not self.columns.length or self.columns.has_room()

    @property
    def size(self):
        return self.columns.size()

    def built(self):
        built = self.columns.built()
        by_place = dict(zip(self.places, built.children))
        return built._replace(children=[by_place[place] for place in range(len(by_place))])

    def clear(self):
        self.columns.clear()
