"""Rows from a Mapper straight to a sink, for the stages that sort nothing."""

cimport cython
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from mrcore._native.base.memory cimport Buffer
from mrcore._native.rows.batch cimport Batch
from mrcore._native.rows.mapper cimport Collector
from mrcore._native.rows.sinks cimport Sink
from mrcore._native.values.cells cimport NOTHING, Cell, copy_cell


@cython.final
cdef class SinkCollector(Collector):
    """Writes each row's `width` values, and takes no keys."""

    cdef Sink sink
    cdef Buffer row, places, out
    cdef bint is_clear  # All the cells of `row` are None.
    cdef size_t width, limit
    cdef readonly uint64_t origin  # This tells which row the sink has refused, if it raises.

    def __init__(self, Sink sink not None, size_t width):
        self.sink, self.width, self.row = sink, width, Buffer(width * sizeof(Cell))
        self.places = Buffer(width * sizeof(uint32_t))

    def write_to(self, Buffer out not None, size_t limit):
        """Has the rows that follow go to `out`. The Mapper's step ends once that has `limit` bytes."""
        self.out, self.limit, self.is_full = out, limit, False

    cdef int collect(self, Batch batch, Cell** keys, Cell** values) except -1 nogil:
        cdef Cell* row = <Cell*>self.row.data
        cdef size_t i, column
        if batch.is_filled:
            return self.collect_sparse(batch, values)
        self.is_clear = False
        if not self.sink.write_all(self.out, values, self.width, batch.rows, batch.count):
            for i in range(batch.count):
                self.origin = batch.origins[batch.rows[i]]
                for column in range(self.width):
                    copy_cell(row + column, values[column] + batch.rows[i])
                self.sink.write(self.out, row, self.width)
        self.is_full = self.out.size >= self.limit
        return 0

    cdef int collect_sparse(self, Batch batch, Cell** values) except -1 nogil:
        cdef Cell* row = <Cell*>self.row.data
        cdef uint32_t* places = <uint32_t*>self.places.data
        cdef const Cell* nones = <Cell*>batch.nones.data
        cdef size_t count = 0, i, place
        if not self.is_clear:
            memset(row, 0, self.width * sizeof(Cell))
        for place in range(self.width):
            places[count] = place
            count += values[place] != nones
        self.is_clear = False
        for i in range(batch.count):
            self.origin = batch.origins[batch.rows[i]]
            for place in range(count):
                copy_cell(row + places[place], values[places[place]] + batch.rows[i])
            self.sink.write_sparse(self.out, row, self.width, places, count)
        for place in range(count):
            row[places[place]].kind = NOTHING
        self.is_clear, self.is_full = True, self.out.size >= self.limit
        return 0
