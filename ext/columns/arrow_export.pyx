"""Fields and built columns as Arrow's capsules. Schemas and arrays own plain memory, so releasing them needs no GIL."""

cimport cython
from cpython.exc cimport PyErr_SetInterrupt
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.errno cimport EIO
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from mrcore._native.base.bits cimport SLACK
from mrcore._native.base.memory cimport Buffer
from mrcore._native.columns.arrow_abi cimport ArrowArray, ArrowArrayStream, ArrowSchema


cdef extern from "Python.h" nogil:
    bint is_running "Py_IsInitialized"()

cdef extern from "base/pages.h" nogil:
    void free_pages "mr_free_pages"(void* data, size_t size)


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


cdef int fill_array(ArrowArray* array, object built) except -1:
    """Exports a built column.

    It takes the memory out of the Buffers, which may then only be dropped. `private_data` holds their sizes.
    """
    cdef Buffer buffer
    memset(array, 0, sizeof(ArrowArray))
    array.release = release_array
    array.length, array.null_count = built.length, built.nulls
    array.buffers = <const void**>zeroed(len(built.buffers) * sizeof(void*))
    array.private_data = zeroed(len(built.buffers) * sizeof(size_t))
    for buffer in built.buffers:
        if buffer is not None:
            array.buffers[array.n_buffers] = buffer.data
            (<size_t*>array.private_data)[array.n_buffers] = buffer.capacity + SLACK
            buffer.data, buffer.size = NULL, 0
        array.n_buffers += 1
    array.children = <ArrowArray**>zeroed(len(built.children) * sizeof(void*))
    for child in built.children:
        array.children[array.n_children] = <ArrowArray*>zeroed(sizeof(ArrowArray))
        array.n_children += 1
        fill_array(array.children[array.n_children - 1], child)
    if built.dictionary:
        array.dictionary = <ArrowArray*>zeroed(sizeof(ArrowArray))
        fill_array(array.dictionary, built.dictionary)
    return 0


cdef void release_array(ArrowArray* array) noexcept nogil:
    for i in range(array.n_buffers):
        free_pages(<void*>array.buffers[i], (<size_t*>array.private_data)[i])
    for i in range(array.n_children):
        drop_array(array.children[i])
    drop_array(array.dictionary)
    free(array.children)
    free(array.buffers)
    free(array.private_data)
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
    """Returns a stream capsule. `batches` iterates over Built structs, on whichever thread the consumer likes."""
    cdef Producer producer = Producer()
    producer.field, producer.batches, producer.error = field, batches, b""
    cdef ArrowArrayStream* stream = <ArrowArrayStream*>zeroed(sizeof(ArrowArrayStream))
    Py_INCREF(producer)
    stream[0] = ArrowArrayStream(get_schema, get_next, get_last_error, release_stream, <void*>producer)
    return PyCapsule_New(stream, "arrow_array_stream", drop_stream_capsule)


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
        built = next(producer.batches, None)
        return 0 if built is None else fill_array(array, built)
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
