# Rows on their way from an input to the sorter, a hundred or so at a time. An object serves one thread. It needs no
# GIL, except where a method says so.

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from mrcore._native.base.bits cimport unlikely
from mrcore._native.base.memory cimport Arena, Buffer
from mrcore._native.rows.vectors cimport Vector
from mrcore._native.values.cells cimport Cell

cdef enum:
    BATCH_ROWS = 128  # A few columns of this many cells fit the first-level cache.
    FEWEST_ROWS = 8
    NO_COLUMN = -1
    BATCH_CELLS = 1 << 15  # A batch of very many columns has fewer rows, so as not to pass this many cells by much.

cdef struct Selection:
    # This is a copy of a batch's wanted rows.
    uint16_t[BATCH_ROWS] rows
    size_t count


@cython.final
cdef class Batch:
    # Cells borrow from the source or from `arena`, and are valid until the source's next read.
    cdef Buffer cells
    cdef size_t width
    # If it `takes_vectors`, a source may give a column as a vector in place of its cells. Only an InputColumn then
    # reads those. A source that gives any must set each column's form in each read.
    cdef bint takes_vectors
    cdef bint wants_vectors  # Its rows go on as vectors, so it pays to parse text straight into those.
    cdef Buffer vectors, numbers
    # A source of many columns may tell which of them are filled in each read. The others are blank: all their cells
    # are None, and nothing need look at them.
    cdef uint8_t* is_filled  # It is NULL if the source does not tell. The entry for NO_COLUMN is always set.
    cdef Buffer fill_marks, filled_columns, nones
    cdef size_t capacity  # A source gives at most this many rows at a time.
    cdef Arena arena
    # An origin says where a row is in its input, as an offset or a row number. Origins ascend.
    cdef uint64_t[BATCH_ROWS] origins
    cdef uint16_t[BATCH_ROWS] rows  # These are the numbers of the rows still wanted, in ascending order.
    cdef size_t count  # This many entries of `rows` are in use.
    cdef uint64_t serial  # This changes with each read.

    cdef uint8_t[BATCH_ROWS] rejected
    cdef bint any_rejected
    cdef bint skips_bad_rows
    cdef readonly uint64_t rows_read
    cdef readonly uint64_t rows_skipped
    cdef readonly uint64_t empty_values
    cdef readonly object first_fault  # This is the earliest BadRecord, or None.
    # This maps (topic, subject, side) to the (origin, text) of the first row that showed it. See _jobs/run/audit.py.
    cdef readonly dict observations

    cdef int load(self, Source source) except -1 nogil  # Returns 0 at the end of the source.
    cdef int make_blank(self) except -1 nogil  # A source that tells what it fills begins each read with this.
    cdef int reject(self, size_t row, str cause) except -1  # The caller must hold the GIL.
    cdef int note(self, tuple observation, uint64_t origin, str text) except -1  # The caller must hold the GIL.
    cdef int drop_rejected(self) except -1 with gil


cdef class Source:
    cdef readonly size_t width
    cdef readonly uint64_t progress  # Progress is measured in the same unit as the input's size.
    cdef readonly uint64_t empty_rows  # This counts the empty rows that were passed over.

    # Fills the cells and origins of rows 0 to n - 1 and returns n, which is 0 only at the end. A bad row is given
    # NOTHING cells and rejected, so that faults are reported in the order of the input. It is called without the GIL.
    cdef Py_ssize_t read(self, Batch batch) except -1 nogil


cdef inline Cell* column_of(Batch batch, size_t column) noexcept nogil:
    return <Cell*>batch.cells.data + column * batch.capacity


cdef inline Cell* cell_to_fill(Batch batch, uint32_t column, size_t row) noexcept nogil:
    """Returns a cell of a batch that was made blank."""
    if not batch.is_filled[column]:
        batch.is_filled[column] = True
        (<uint32_t*>(batch.filled_columns.data + batch.filled_columns.size))[0] = column
        batch.filled_columns.size += sizeof(uint32_t)
    return column_of(batch, column) + row


cdef inline Vector* vector_in(Batch batch, size_t column) noexcept nogil:
    return <Vector*>batch.vectors.data + column


cdef inline int64_t* numbers_of(Batch batch, size_t column) noexcept nogil:
    """Returns room for the values of a column's vector."""
    return <int64_t*>batch.numbers.data + column * batch.capacity


cdef inline void narrow(Batch batch, const uint16_t* places, size_t count, Selection* before) noexcept nogil:
    """Leaves only the wanted rows at these places among them, until `restore` is called."""
    cdef size_t i
    memcpy(before.rows, batch.rows, sizeof(before.rows))
    before.count, batch.count = batch.count, count
    for i in range(count):
        batch.rows[i] = before.rows[places[i]]


cdef inline void restore(Batch batch, const Selection* before) noexcept nogil:
    memcpy(batch.rows, before.rows, sizeof(before.rows))
    batch.count = before.count


cdef inline int settle(Batch batch) except -1 nogil:
    """Raises the batch's first fault or, if bad rows are to be skipped, drops them."""
    return batch.drop_rejected() if unlikely(batch.any_rejected) else 0
