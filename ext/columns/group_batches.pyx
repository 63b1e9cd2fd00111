"""Cutting sorted records into batches of whole groups, from which a reducer's frames are sliced."""

cimport cython

from mrcore._native.columns.rows_to_columns cimport Transposer
from mrcore._native.rows.py_rows cimport to_row
from mrcore._native.rows.row_layout cimport Layout, RowDecoder
from mrcore._native.sort.grouping cimport Grouping, next_member
from mrcore._native.sort.merge cimport Merge


@cython.final
cdef class GroupBatcher:
    """The layout's last values are the natural key's, and the transposer takes the others. `to_row` has the kinds."""

    cdef Grouping grouping
    cdef RowDecoder decoder
    cdef Transposer transposer
    cdef object key_kind, key
    cdef size_t row_weight
    cdef readonly bint is_cut  # The last batch's last group goes on in the next.

    def __init__(self, Merge merge not None, Layout layout not None, Transposer transposer not None, key_kind, weight):
        """A row's columns take at most its record's size and `weight`."""
        self.grouping, self.decoder = Grouping(merge, layout.prefix_size, layout.group_fields), RowDecoder(layout)
        self.transposer, self.key_kind, self.row_weight = transposer, key_kind, weight
        self.grouping.largest = []

    @property
    def largest(self):
        return self.grouping.largest

    def fill(self, size_t batch_size, size_t largest_group):
        """Gives the transposer groups until it has `batch_size` bytes, or one group has `largest_group`.

        Returns each group's key as bytes and as a value, and the row at which it ends. At the end there are none.
        """
        cdef size_t key_fields = self.decoder.layout.group_fields, count = self.transposer.width, size = 0
        cdef list groups = []
        while size < batch_size:
            if not self.is_cut:
                if not self.grouping.next_group():
                    break
                self.decoder.decode(self.grouping.merge.record, count + key_fields)
                self.key = to_row(self.decoder.values + count, key_fields, self.key_kind)
            size += self.add_members(largest_group)
            groups.append((self.grouping.key.data[:self.grouping.key.size], self.key, self.transposer.length))
            if self.is_cut:
                break
        return groups

    cdef size_t add_members(self, size_t limit) except? 0:
        """Returns at least the bytes that they took. They are measured only when a bound on them passes the limit."""
        cdef size_t size = 0, before = self.transposer.size()
        cdef Merge merge = self.grouping.merge
        self.is_cut = False
        while next_member(self.grouping):
            if size >= limit and (size := self.transposer.size() - before) >= limit:
                self.is_cut = self.grouping.first_is_waiting = True
                break
            self.decoder.decode(merge.record, self.transposer.width)
            self.transposer.append_rows(self.decoder.values, 1)
            size += merge.record.key_size + merge.record.value_size + self.row_weight
        return size
