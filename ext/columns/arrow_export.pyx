"""Fields and built columns as Arrow's capsules. Schemas and arrays own plain memory, so releasing them needs no GIL."""

cimport cython
from cpython.exc cimport PyErr_SetInterrupt
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.errno cimport EIO
from libc.stdint cimport int64_t, uint8_t, uintptr_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from mrcore._native.base.memory cimport Buffer, append_foreign
from mrcore._native.columns.arrow_abi cimport ArrowArray, ArrowArrayStream, ArrowSchema

from mrcore._native.columns.model import Array


cdef extern from "Python.h" nogil:
    bint is_running "Py_IsInitialized"()

cdef extern from "base/pages.h" nogil:
    const size_t HUGE_PAGE "MR_HUGE_PAGE"
    void* resize_pages "mr_resize_pages"(void* old, size_t old_size, size_t used, size_t size)
    void free_pages "mr_free_pages"(void* data, size_t size)

cdef extern from * nogil:
    int64_t add_atomically "__sync_add_and_fetch"(int64_t* number, int64_t amount)

cdef enum:
    ALIGNMENT = 64  # Arrow recommends this for buffers.

cdef struct BlockHeader:
    int64_t holders
    size_t size

cdef struct Copy:
    uint8_t* to
    const uint8_t* source
    size_t size


cdef void* zeroed(size_t size) except NULL:
    cdef void* memory = calloc(size + 1, 1)
    if not memory:
        raise MemoryError
    return memory


cdef char* copy_of(bytes text) except NULL:
    return <char*>memcpy(zeroed(len(text)), <char*>text, len(text))


def export_schema(field):
    cdef ArrowSchema* schema = <ArrowSchema*>zeroed(sizeof(ArrowSchema))
    capsule = PyCapsule_New(schema, "arrow_schema", drop_schema_capsule)
    fill_schema(schema, field)
    return capsule


cdef int fill_schema(ArrowSchema* schema, object field) except -1:
    memset(schema, 0, sizeof(ArrowSchema))
    schema.release = release_schema
    schema.format = copy_of(field.format.encode())
    schema.name = copy_of(field.name.encode(errors="surrogateescape"))
    schema.flags = field.flags
    if field.metadata:
        schema.metadata = copy_of(field.metadata)
    schema.children = <ArrowSchema**>zeroed(len(field.children) * sizeof(void*))
    for child in field.children:
        schema.children[schema.n_children] = <ArrowSchema*>zeroed(sizeof(ArrowSchema))
        schema.n_children += 1
        fill_schema(schema.children[schema.n_children - 1], child)
    if field.dictionary:
        schema.dictionary = <ArrowSchema*>zeroed(sizeof(ArrowSchema))
        fill_schema(schema.dictionary, field.dictionary)
    return 0


cdef void release_schema(ArrowSchema* schema) noexcept nogil:
    for i in range(schema.n_children):
        drop_schema(schema.children[i])
    drop_schema(schema.dictionary)
    free(schema.children)
    free(<void*>schema.format)
    free(<void*>schema.name)
    free(<void*>schema.metadata)
    schema.release = NULL


cdef void drop_schema(ArrowSchema* schema) noexcept nogil:
    if schema and schema.release:
        schema.release(schema)
    free(schema)


cdef void drop_schema_capsule(object capsule) noexcept:
    drop_schema(<ArrowSchema*>PyCapsule_GetPointer(capsule, "arrow_schema"))


@cython.final
cdef class Block:
    """Holds a share in memory that exported arrays share too. The last to let go frees it."""

    cdef BlockHeader* header
    cdef uint8_t* free_space

    def __dealloc__(self):
        let_go(self.header)


cdef void let_go(BlockHeader* header) noexcept nogil:
    if header and not add_atomically(&header.holders, -1):
        free_pages(header, header.size)


cdef inline size_t aligned(size_t size) noexcept nogil:
    return (size + ALIGNMENT - 1) // ALIGNMENT * ALIGNMENT


def frozen(built):
    """Returns a copy of a built column, as an Array in one block. That gets huge pages, which small buffers do not."""
    cdef Block block = Block()
    cdef Buffer copies = Buffer()
    cdef size_t size = 2 * <size_t>ALIGNMENT + size_of(built), i
    if size > HUGE_PAGE:
        size = (size + HUGE_PAGE - 1) // HUGE_PAGE * HUGE_PAGE
    block.header = <BlockHeader*>resize_pages(NULL, 0, 0, size)
    if not block.header:
        raise MemoryError
    block.header[0] = BlockHeader(1, size)
    block.free_space = <uint8_t*>aligned(<uintptr_t>(block.header + 1))
    array = placed(built, block, copies)
    cdef Copy* pending = <Copy*>copies.data
    with nogil:
        for i in range(copies.size // sizeof(Copy)):
            memcpy(pending[i].to, pending[i].source, pending[i].size)
    return array


def borrowed(built):
    """Returns a built column as an Array, with no copy. Nothing may read it once the column has changed."""
    return placed(built, None, None)


def held_size(built):
    """Returns the bytes that a built column takes, with any dictionaries."""
    cdef size_t size = (<Block?>built.dictionary.owner).header.size if built.dictionary else 0
    for buffer in built.buffers:
        size += 0 if buffer is None else (<Buffer?>buffer).size
    return size + sum(map(held_size, built.children))


def capacity_of(built):
    """Returns the bytes that a built column's buffers keep for the next."""
    cdef size_t size = 0
    for buffer in built.buffers:
        size += 0 if buffer is None else (<Buffer?>buffer).capacity
    return size + sum(map(capacity_of, built.children))


cdef size_t size_of(object built) except? 0:
    cdef size_t size = 0
    for buffer in built.buffers:
        size += 0 if buffer is None else aligned((<Buffer?>buffer).size)
    for child in built.children:
        size += size_of(child)
    return size


cdef object placed(object built, Block block, Buffer copies):
    """Gives each buffer a place in the block, if there is one, and notes what is to be copied there."""
    cdef Buffer buffer
    cdef Copy pending
    cdef list addresses = []
    for buffer in built.buffers:
        if buffer is None or block is None:
            addresses.append(0 if buffer is None else <uintptr_t>buffer.data)
            continue
        addresses.append(<uintptr_t>block.free_space)
        pending = Copy(block.free_space, buffer.data, buffer.size)
        append_foreign(copies, &pending, sizeof(Copy))
        block.free_space += aligned(buffer.size)
    children = [placed(child, block, copies) for child in built.children]
    return tuple.__new__(Array, (built.length, 0, addresses, block or built, children, built.dictionary, built.nulls))


cdef int fill_array(ArrowArray* array, object given) except -1:
    """Exports an Array that `frozen` or `borrowed` made."""
    cdef uintptr_t address
    length, _, addresses, owner, children, dictionary, nulls = given
    memset(array, 0, sizeof(ArrowArray))
    array.release = release_array
    array.length, array.null_count = length, nulls
    if isinstance(owner, Block):
        array.private_data = (<Block>owner).header
        add_atomically(&(<Block>owner).header.holders, 1)
    array.buffers = <const void**>zeroed(len(addresses) * sizeof(void*))
    for address in addresses:
        array.buffers[array.n_buffers] = <void*>address
        array.n_buffers += 1
    array.children = <ArrowArray**>zeroed(len(children) * sizeof(void*))
    for child in children:
        array.children[array.n_children] = <ArrowArray*>zeroed(sizeof(ArrowArray))
        array.n_children += 1
        fill_array(array.children[array.n_children - 1], child)
    if dictionary:
        array.dictionary = <ArrowArray*>zeroed(sizeof(ArrowArray))
        fill_array(array.dictionary, dictionary)
    return 0


cdef void release_array(ArrowArray* array) noexcept nogil:
    for i in range(array.n_children):
        drop_array(array.children[i])
    drop_array(array.dictionary)
    free(array.children)
    free(array.buffers)
    let_go(<BlockHeader*>array.private_data)
    array.release = NULL


cdef void drop_array(ArrowArray* array) noexcept nogil:
    if array and array.release:
        array.release(array)
    free(array)


@cython.final
cdef class Producer:
    cdef object field, batches
    cdef bytes error

    cdef void fail(self, object error) noexcept:
        """Records an error, which can cross the interface only as text. An interrupt is also raised again there."""
        # This is set first, because a signal may cut the rest short, and that must not read as the stream's end.
        self.error = b"interrupted"
        if isinstance(error, KeyboardInterrupt):
            PyErr_SetInterrupt()
        else:
            lines = [f"{type(error).__name__}: {error}", *getattr(error, "__notes__", ())]
            self.error = "\n".join(lines).encode(errors="replace")


def export_stream(field, batches):
    """Returns a stream capsule. `batches` gives frozen structs, on whichever thread the consumer likes."""
    cdef Producer producer = Producer()
    producer.field, producer.batches, producer.error = field, batches, b""
    cdef ArrowArrayStream* stream = <ArrowArrayStream*>zeroed(sizeof(ArrowArrayStream))
    Py_INCREF(producer)
    stream[0] = ArrowArrayStream(get_schema, get_next, get_last_error, release_stream, <void*>producer)
    return PyCapsule_New(stream, "arrow_array_stream", drop_stream_capsule)


@cython.final
cdef class OneBatch:
    """Offers one batch to whatever takes an Arrow stream."""

    cdef object field, batch

    def __init__(self, field, batch):
        self.field, self.batch = field, batch

    def __arrow_c_stream__(self, requested_schema=None):
        return export_stream(self.field, iter([self.batch]))


cdef int get_schema(ArrowArrayStream* stream, ArrowSchema* schema) noexcept with gil:
    cdef Producer producer = <Producer>stream.private_data
    try:
        return fill_schema(schema, producer.field)
    except BaseException as error:
        producer.fail(error)
    return EIO


cdef int get_next(ArrowArrayStream* stream, ArrowArray* array) noexcept with gil:
    cdef Producer producer = <Producer>stream.private_data
    array.release = NULL
    if producer.error:
        return EIO
    try:
        batch = next(producer.batches, None)
        return 0 if batch is None else fill_array(array, batch)
    except BaseException as error:
        producer.fail(error)
    return EIO


cdef const char* get_last_error(ArrowArrayStream* stream) noexcept with gil:
    return (<Producer>stream.private_data).error


cdef void release_stream(ArrowArrayStream* stream) noexcept nogil:
    stream.release = NULL
    if is_running():
        drop_producer(stream.private_data)


cdef void drop_producer(void* producer) noexcept with gil:
    Py_DECREF(<object>producer)


cdef void drop_stream_capsule(object capsule) noexcept:
    cdef ArrowArrayStream* stream = <ArrowArrayStream*>PyCapsule_GetPointer(capsule, "arrow_array_stream")
    if stream.release:
        stream.release(stream)
    free(stream)
