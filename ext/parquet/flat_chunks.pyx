"""A flat column's chunk: its pages, their statistics, and the description that the footer will have."""

cimport cython
from libc.stdint cimport int64_t

from mrcore._native.columns.column_storage cimport OFFSETS
from mrcore._native.parquet.page_encoding cimport EncodedPage
from mrcore._native.parquet.thrift cimport BINARY, I32, I64, STRUCT, TRUE, ThriftWriter

from mrcore._native.parquet.layout import ColumnIndex, Details, Page, PageCount, PageEncoding, Sizes, Statistics


@cython.final
cdef class FlatChunk:
    """Is made of all the pages that a PageCutter gave for a chunk, once they are stored with this `codec`."""

    cdef ThriftWriter thrift
    cdef object leaf
    cdef int codec
    cdef list pages, locations, nulls, least, greatest  # A page of nulls has no bounds, which is shown by None.
    cdef int64_t rows, size, stored_size, dictionary_size, string_bytes, indexed_pages
    cdef bint has_bounds

    def __init__(self, leaf, list pages not None, int codec):
        cdef EncodedPage page = pages[len(pages) - 1]
        self.thrift, self.leaf, self.codec, self.has_bounds = ThriftWriter(), leaf, codec, True
        self.pages, self.locations, self.nulls, self.least, self.greatest = [], [], [], [], []
        if page.is_dictionary:
            pages, self.dictionary_size = [page, *pages[:len(pages) - 1]], len(page.stored)
        for page in pages:
            if not page.is_dictionary:
                self.note(page)
            self.pages.append(page.stored)
            self.size += page.header_size + page.size
            self.stored_size += len(page.stored)

    def parts(self):
        """Returns those of an EncodedChunk."""
        return self.details(), self.pages, self.locations, self.column_index() if self.has_bounds else b""

    cdef int note(self, EncodedPage page) except -1:
        self.locations.append((self.stored_size, len(page.stored), self.rows))
        self.has_bounds &= page.least is not None or not page.values
        self.least.append(page.least)
        self.greatest.append(page.greatest)
        self.nulls.append(page.rows - page.values)
        self.rows, self.indexed_pages = self.rows + page.rows, self.indexed_pages + page.is_indexed
        self.string_bytes += page.string_bytes
        return 0

    cdef bytes details(self):
        cdef int64_t dictionary_size = self.dictionary_size
        encodings = [PageEncoding.PLAIN, PageEncoding.RLE, *([PageEncoding.RLE_DICTIONARY] if dictionary_size else [])]
        self.thrift.put_integer(Details.TYPE, I32, self.leaf.physical)
        self.thrift.put_list(Details.ENCODINGS, I32, encodings)
        self.thrift.put_list(Details.PATH, BINARY, [self.leaf.name])
        self.thrift.put_integer(Details.CODEC, I32, self.codec)
        self.thrift.put_integer(Details.VALUES, I64, self.rows)
        self.thrift.put_integer(Details.SIZE, I64, self.size)
        self.thrift.put_integer(Details.STORED_SIZE, I64, self.stored_size)
        self.thrift.put_integer(Details.DATA_OFFSET, I64, dictionary_size)
        if dictionary_size:
            self.thrift.put_integer(Details.DICTIONARY_OFFSET, I64, 0)
        self.put_statistics()
        self.put_page_counts()
        if self.leaf.encoding == OFFSETS:
            self.thrift.begin_struct(Details.SIZES)
            self.thrift.put_integer(Sizes.STRINGS, I64, self.string_bytes)
            self.thrift.end_struct()
        return self.thrift.take()

    cdef int put_statistics(self) except -1:
        self.thrift.begin_struct(Details.STATISTICS)
        self.thrift.put_integer(Statistics.NULLS, I64, sum(self.nulls))
        if self.has_bounds and (least := known(self.least)):
            self.thrift.put(Statistics.MAX, BINARY, self.leaf.plain(max(known(self.greatest))))
            self.thrift.put(Statistics.MIN, BINARY, self.leaf.plain(min(least)))
            self.thrift.put(Statistics.MAX_IS_EXACT, TRUE, True)
            self.thrift.put(Statistics.MIN_IS_EXACT, TRUE, True)
        return self.thrift.end_struct()

    cdef int put_page_counts(self) except -1:
        cdef list counts = []
        if self.indexed_pages:
            counts.append((Page.DICTIONARY_TYPE, PageEncoding.PLAIN, 1))
            counts.append((Page.DATA_TYPE, PageEncoding.RLE_DICTIONARY, self.indexed_pages))
        if self.indexed_pages < len(self.nulls):
            counts.append((Page.DATA_TYPE, PageEncoding.PLAIN, len(self.nulls) - self.indexed_pages))
        self.thrift.begin_list(Details.PAGE_COUNTS, STRUCT, len(counts))
        for type, encoding, count in counts:
            self.thrift.begin_struct(0)
            self.thrift.put_integer(PageCount.TYPE, I32, type)
            self.thrift.put_integer(PageCount.ENCODING, I32, encoding)
            self.thrift.put_integer(PageCount.COUNT, I32, count)
            self.thrift.end_struct()
        return 0

    cdef bytes column_index(self):
        least, greatest, order, plain = known(self.least), known(self.greatest), ColumnIndex.UNORDERED, self.leaf.plain
        if least == sorted(least) and greatest == sorted(greatest):
            order = ColumnIndex.ASCENDING
        elif least == sorted(least, reverse=True) and greatest == sorted(greatest, reverse=True):
            order = ColumnIndex.DESCENDING
        self.thrift.put_list(ColumnIndex.ARE_NULL, TRUE, [bound is None for bound in self.least])
        for field, bounds in (ColumnIndex.MINS, self.least), (ColumnIndex.MAXES, self.greatest):
            self.thrift.put_list(field, BINARY, [b"" if bound is None else plain(bound) for bound in bounds])
        self.thrift.put_integer(ColumnIndex.ORDER, I32, order)
        self.thrift.put_list(ColumnIndex.NULLS, I64, self.nulls)
        return self.thrift.take()


cdef list known(list bounds):
    return [bound for bound in bounds if bound is not None]
