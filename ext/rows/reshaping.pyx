"""Rows on their way out: giving them their declared types, and writing packed ones again in another format."""

cimport cython
from libc.stdint cimport uint8_t

from mrcore._native.base.bits cimport same_bytes
from mrcore._native.base.memory cimport Buffer, append, room
from mrcore._native.rows.batch cimport Batch, column_of
from mrcore._native.rows.expressions cimport Nodes
from mrcore._native.rows.py_rows cimport to_row
from mrcore._native.rows.sinks cimport Sink
from mrcore._native.sort.merge cimport Merge
from mrcore._native.sort.records cimport value_of
from mrcore._native.values.cell_packing cimport unpack_cell
from mrcore._native.values.cells cimport Cell

from mrcore.errors import OutputError, abridged


@cython.final
cdef class CastingSink(Sink):
    """Passes each row on to another sink, once `nodes` have converted its columns."""

    cdef Sink sink
    cdef Nodes nodes
    cdef Batch batch
    cdef Buffer row

    def __init__(self, nodes, Sink sink not None):
        self.nodes, self.sink = Nodes(nodes), sink
        self.batch, self.row = Batch(self.nodes.count, False), Buffer(self.nodes.count * sizeof(Cell))
        self.batch.count = 1

    cdef int write(self, Buffer out, const Cell* row, size_t width) except -1 nogil:
        cdef size_t i
        if width != self.nodes.count:
            return refuse_width(row, width, self.nodes.count, "`returns` names")
        self.batch.arena.reset()
        self.batch.serial += 1
        for i in range(width):
            column_of(self.batch, i)[0] = row[i]
        self.nodes.evaluate(self.batch)
        if self.batch.any_rejected:
            with gil:
                raise OutputError(f"a row does not fit `returns`: {self.batch.first_fault.cause}")
        for i in range(width):
            (<Cell*>self.row.data)[i] = self.nodes.columns[i][0]
        return self.sink.write(out, <Cell*>self.row.data, width)

    cdef int finish(self, Buffer out) except -1 nogil:
        return self.sink.finish(out)


cdef int refuse_width(const Cell* row, size_t width, size_t expected, const char* source) except -1 with gil:
    shown = abridged(to_row(row, width, tuple))
    raise OutputError(f"the row {shown} has {width} values, but {source.decode()} {expected}")


@cython.final
cdef class Rewriter:
    """Gives packed rows to a sink, group by group. A group is the neighbours that share their first `key_width` cells.

    Those cells are not written. Every row must have `width` more.
    """

    cdef Merge rows
    cdef Sink sink
    cdef size_t key_width, width
    cdef Buffer cells, key_bytes
    cdef size_t key_size  # This is the size of the current row's packed key.
    cdef bint is_waiting  # The current row has not been written.

    def __init__(self, Merge rows not None, Sink sink not None, size_t key_width, size_t width):
        self.rows, self.sink, self.key_width, self.width = rows, sink, key_width, width
        self.cells, self.key_bytes = Buffer(), Buffer()

    def next_group(self):
        """Returns the key of the next group, or None at the end. The last group must have been written to its end."""
        if not self.is_waiting and not self.advance():
            return None
        self.key_bytes.size = 0
        append(self.key_bytes, value_of(self.rows.record), self.key_size)
        return to_row(<Cell*>self.cells.data, self.key_width, tuple)

    def fill(self, Buffer out not None, size_t limit):
        """Appends the group's rows until `out` has `limit` bytes. Returns False at the group's end."""
        with nogil:
            while self.is_member() and out.size < limit:
                self.sink.write(out, <Cell*>self.cells.data + self.key_width, self.width)
                self.advance()
        return self.is_member()

    cdef inline bint is_member(self) noexcept nogil:
        if not self.is_waiting or self.key_size != self.key_bytes.size:
            return False
        return not self.key_size or same_bytes(value_of(self.rows.record), self.key_bytes.data, self.key_size)

    cdef bint advance(self) except -1 nogil:
        self.is_waiting = self.rows.advance()
        if not self.is_waiting:
            return False
        cdef const uint8_t* start = value_of(self.rows.record)
        cdef const uint8_t* p = start
        cdef size_t count = 0
        self.cells.size = 0
        while p < start + self.rows.record.value_size:
            p = unpack_cell(p, <Cell*>room(self.cells, sizeof(Cell)))
            self.cells.size += sizeof(Cell)
            count += 1
            if count == self.key_width:
                self.key_size = p - start
        if count != self.key_width + self.width:
            refuse_width(<Cell*>self.cells.data, count, self.key_width + self.width, "the first has")
        return True
