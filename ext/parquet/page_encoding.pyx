"""Making a flat column's pages. They must be cut in order, but any thread may then compress them."""

cimport cython

from mrcore._native.base.memory cimport Buffer, append
from mrcore._native.parquet.data_pages cimport DataPages
from mrcore._native.parquet.thrift cimport I32, ThriftWriter

from mrcore._native.parquet.layout import DataHeader, DictionaryHeader, Page, PageEncoding
from mrcore.errors import OutputError, printable


@cython.final
cdef class EncodedPage:
    pass


@cython.final
cdef class PageCutter:
    """Holds a chunk's dictionary, and the values that do not yet fill a page. It serves one thread at a time."""

    cdef DataPages source
    cdef object leaf
    cdef bint has_dictionary

    def __cinit__(self):
        self.source = DataPages()

    def begin(self, leaf, size_t indexed_values):
        """Starts on a chunk. It has a dictionary if it is told how many values it has at most."""
        self.leaf, self.has_dictionary = leaf, False
        self.source.plain.begin(leaf.encoding, leaf.given_width, leaf.width)
        self.source.begin(leaf.is_nullable, indexed_values)

    def cut(self, arrays, bint are_last, PageCompressor to not None):
        """Takes the chunk's next arrays, and returns the pages that they complete. Any dictionary's comes last."""
        cdef list pages = []
        if not self.leaf.is_nullable and any([array.nulls for array in arrays]):
            name = printable(self.leaf.name.decode())
            raise OutputError(f"Parquet cannot hold the output: {name} may not have nulls")
        self.source.plain.take(arrays, are_last)
        while page := self.next_page(to.bodies):
            pages.append(page)
        if are_last and self.has_dictionary:
            pages.append(self.dictionary_page(to.bodies))
        to.pages += pages
        return pages

    cdef EncodedPage next_page(self, Buffer bodies):
        cdef EncodedPage page = EncodedPage()
        cdef bint has_page
        page.start = bodies.size
        with nogil:
            has_page = self.source.advance(bodies)
        if not has_page:
            return None
        page.size, page.is_indexed = bodies.size - page.start, self.source.is_indexed
        page.rows, page.values = self.source.plain.rows, self.source.plain.count
        page.string_bytes = self.source.plain.values.size - 4 * page.values
        page.least, page.greatest = self.source.bounds() if page.values else (None, None)
        self.has_dictionary |= page.is_indexed
        return page

    cdef EncodedPage dictionary_page(self, Buffer bodies):
        cdef EncodedPage page = EncodedPage()
        page.is_dictionary, page.values = True, self.source.dictionary.count
        page.start, page.size = bodies.size, self.source.dictionary.values.size
        append(bodies, self.source.dictionary.values.data, page.size)
        return page


@cython.final
cdef class PageCompressor:
    """Holds the pages that have been cut until it stores them. It serves one thread. `compress` takes a body."""

    cdef list pages
    cdef Buffer bodies
    cdef ThriftWriter thrift
    cdef object compress

    def __init__(self, compress):
        self.pages, self.bodies, self.thrift, self.compress = [], Buffer(), ThriftWriter(), compress

    def store(self):
        """Compresses the pages that it holds, and gives them their headers."""
        cdef EncodedPage page
        for page in self.pages:
            compressed = self.compress(memoryview(self.bodies)[page.start:page.start + page.size])
            header = self.header(page, len(compressed))
            # pyarrow's buffer must be copied, since a view of it has the length that it had before it was shrunk.
            page.stored, page.header_size = b"".join([header, compressed]), len(header)
        self.pages, self.bodies.size = [], 0

    cdef bytes header(self, EncodedPage page, size_t stored_size):
        self.thrift.put_integer(Page.TYPE, I32, Page.DICTIONARY_TYPE if page.is_dictionary else Page.DATA_TYPE)
        self.thrift.put_integer(Page.SIZE, I32, page.size)
        self.thrift.put_integer(Page.STORED_SIZE, I32, stored_size)
        if page.is_dictionary:
            self.thrift.begin_struct(Page.DICTIONARY)
            self.thrift.put_integer(DictionaryHeader.VALUES, I32, page.values)
            self.thrift.put_integer(DictionaryHeader.ENCODING, I32, PageEncoding.PLAIN)
        else:
            encoding = PageEncoding.RLE_DICTIONARY if page.is_indexed else PageEncoding.PLAIN
            self.thrift.begin_struct(Page.DATA)
            self.thrift.put_integer(DataHeader.VALUES, I32, page.rows)
            self.thrift.put_integer(DataHeader.ENCODING, I32, encoding)
            self.thrift.put_integer(DataHeader.DEFINITIONS, I32, PageEncoding.RLE)
            self.thrift.put_integer(DataHeader.REPETITIONS, I32, PageEncoding.RLE)
        self.thrift.end_struct()
        return self.thrift.take()
