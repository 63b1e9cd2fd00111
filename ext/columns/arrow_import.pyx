"""Arrow's capsules as Fields and Arrays. The data stays where its producer put it."""

cimport cython
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport uint8_t, uintptr_t

from mrcore._native.base.bits cimport load32
from mrcore._native.columns.arrow_abi cimport ArrowArray, ArrowArrayStream, ArrowSchema

import os

from mrcore._native.columns.model import Array, Categories, Field
from mrcore.errors import InputError


def import_schema(capsule):
    return field_of(<ArrowSchema*>PyCapsule_GetPointer(capsule, "arrow_schema"))


def import_array(capsule, field):
    return array_of(<ArrowArray*>PyCapsule_GetPointer(capsule, "arrow_array"), field, capsule)


cdef object field_of(const ArrowSchema* schema):
    return Field(
        schema.format.decode(),
        schema.name.decode(errors="surrogateescape") if schema.name else "",
        schema.flags,
        schema.metadata[:metadata_size(<const uint8_t*>schema.metadata)] if schema.metadata else None,
        tuple([field_of(schema.children[i]) for i in range(schema.n_children)]),
        field_of(schema.dictionary) if schema.dictionary else None,
        Categories() if schema.dictionary else None,
    )


cdef size_t metadata_size(const uint8_t* metadata) noexcept:
    """Returns the size of Arrow metadata: a count of pairs, and then each key and each value after its size."""
    cdef size_t size = 4
    for _ in range(2 * load32(metadata)):
        size += 4 + load32(metadata + size)
    return size


cdef object array_of(const ArrowArray* array, object field, object owner):
    buffers = [<uintptr_t>array.buffers[i] for i in range(array.n_buffers)]
    if buffers and not array.null_count and not field.format.startswith("+u"):  # A union has no validity bits.
        buffers[0] = 0
    return Array(
        array.length,
        array.offset,
        buffers,
        owner,
        [array_of(array.children[i], field.children[i], owner) for i in range(array.n_children)],
        array_of(array.dictionary, field.dictionary, owner) if array.dictionary else None,
    )


@cython.final
cdef class ArrayOwner:
    cdef ArrowArray array

    def __dealloc__(self):
        if self.array.release:
            with nogil:
                self.array.release(&self.array)


@cython.final
cdef class ImportedStream:
    """Iterates over Arrays. The producer runs without the GIL, because it may wait for threads that need it."""

    cdef ArrowArrayStream stream
    cdef readonly object field

    def __cinit__(self, capsule):
        cdef ArrowArrayStream* given = <ArrowArrayStream*>PyCapsule_GetPointer(capsule, "arrow_array_stream")
        cdef ArrowSchema schema
        if not given.release:
            raise InputError("this Arrow stream has been read already")
        self.stream, given.release = given[0], NULL
        with nogil:
            error = self.stream.get_schema(&self.stream, &schema)
        self.check(error)
        try:
            self.field = field_of(&schema)
        finally:
            schema.release(&schema)

    def __dealloc__(self):
        if self.stream.release:
            with nogil:
                self.stream.release(&self.stream)

    def __iter__(self):
        return self

    def __next__(self):
        cdef ArrayOwner owner = ArrayOwner()
        with nogil:
            error = self.stream.get_next(&self.stream, &owner.array)
        self.check(error)
        if not owner.array.release:
            raise StopIteration
        return array_of(&owner.array, self.field, owner)

    cdef int check(self, int error) except -1:
        if not error:
            return 0
        cdef const char* message = self.stream.get_last_error(&self.stream)
        cause = message.decode(errors="replace") if message else os.strerror(error)
        line, _, rest = cause.strip().partition("\n")
        failure = InputError(f"the Arrow stream failed: {line}")
        if rest:
            failure.add_note(rest)
        raise failure
