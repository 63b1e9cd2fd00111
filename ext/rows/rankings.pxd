# The reducers that need a group's values in order: quantiles, and the count of distinct values. An object serves one
# thread, and takes the GIL only to raise an error.
#
# A group's records then have one more key field. Where it is 0, they hold the folds, among which is a count of each
# ranked column's values. Those come first, so that a quantile's place is known before its values come. Where it is n,
# a field with a value of the n-th ranked column follows, and the record holds how often that occurs, and the value.

cimport cython

from mrcore._native.base.memory cimport Buffer
from mrcore._native.rows.folds cimport State
from mrcore._native.rows.row_layout cimport RowDecoder
from mrcore._native.sort.records cimport Record
from mrcore._native.values.cells cimport Cell


@cython.final
cdef class Rankings:
    cdef RowDecoder decoder
    cdef Buffer rankings
    cdef size_t count

    # Takes a ranked record, whose key has its column's number at `place`.
    cdef int add(self, const Record* record, size_t place, bint is_new, const State* states) except -1 nogil
    # Replaces the counts among a group's folded values with the results, and begins the next group.
    cdef int finish(self, Cell* folded, size_t* fold_at_hand) except -1 nogil
