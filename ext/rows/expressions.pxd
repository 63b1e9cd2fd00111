# Expressions, worked out for a batch at a time without the GIL. A tree of nodes serves one thread and one batch.

cimport cython
from libc.stdint cimport uint64_t

from mrcore._native.base.memory cimport Buffer
from mrcore._native.rows.batch cimport Batch
from mrcore._native.values.cells cimport Cell


cdef class Node:
    cdef Buffer storage
    cdef Cell* cells  # one for each row of the batch, set only for the rows still wanted
    cdef uint64_t serial  # of the batch they belong to, so that a shared node is worked out once
    cdef readonly str label  # for messages

    cdef int compute(self, Batch batch) except -1 nogil
    cdef int refuse(self, Batch batch, size_t row, const Cell* value, const char* problem) except -1 with gil


@cython.final
cdef class Nodes:
    # A list of nodes that can be walked without the GIL.
    cdef list nodes
    cdef Buffer pointers
    cdef size_t count
    cdef Cell** columns  # each node's cells, after `evaluate`

    cdef int evaluate(self, Batch batch) except -1 nogil


cdef inline Cell* evaluate(Node node, Batch batch) except NULL nogil:
    """The cells stay valid until the batch is next loaded. A row that cannot be worked out is rejected."""
    if node.serial != batch.serial:
        node.compute(batch)
        node.serial = batch.serial
    return node.cells
