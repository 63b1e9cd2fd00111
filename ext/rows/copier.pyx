"""Rows from a source straight to a sink, for the commands that sort nothing."""

cimport cython

from mrcore._native.base.memory cimport Buffer
from mrcore._native.rows.batch cimport Batch, Source, settle
from mrcore._native.rows.expressions cimport Nodes
from mrcore._native.rows.sinks cimport Sink
from mrcore._native.values.cells cimport Cell

from mrcore.errors import BadRecord, OutputError

cdef enum:
    CHUNK_BYTES = 256 << 10
    CHUNK_BATCHES = 64


@cython.final
cdef class Copier:
    """An iterator of chunks of output, each valid until the next is asked for. `nodes` compute a row's columns."""

    cdef Source source
    cdef Nodes nodes
    cdef Sink sink
    cdef Buffer row, chunk
    cdef size_t current
    cdef readonly Batch batch

    def __init__(self, Source source not None, nodes, Sink sink not None, bint skips_bad_rows=False):
        self.source, self.nodes, self.sink = source, Nodes(nodes), sink
        self.row, self.chunk = Buffer(self.nodes.count * sizeof(Cell)), Buffer()
        self.batch = Batch(source.width, skips_bad_rows)

    def __iter__(self):
        return self

    def __next__(self):
        cdef int batches = 0
        self.chunk.size = 0
        try:
            with nogil:
                while batches < CHUNK_BATCHES and self.chunk.size < CHUNK_BYTES and self.batch.load(self.source):
                    self.copy_batch()
                    batches += 1
        except OutputError as error:
            raise BadRecord(self.batch.origins[self.current], str(error)) from None
        if not batches:
            raise StopIteration
        return self.chunk

    cdef int copy_batch(self) except -1 nogil:
        cdef size_t i, row, column
        self.nodes.evaluate(self.batch)
        settle(self.batch)
        for i in range(self.batch.count):
            row = self.current = self.batch.rows[i]
            for column in range(self.nodes.count):
                (<Cell*>self.row.data)[column] = self.nodes.columns[column][row]
            self.sink.write(self.chunk, <Cell*>self.row.data, self.nodes.count)
        return 0
