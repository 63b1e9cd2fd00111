"""The loops of an mrjob task, and its usual protocols, with no Python frame for a record but the user's own."""

cimport cython
from cpython.unicode cimport PyUnicode_DecodeLatin1, PyUnicode_DecodeUTF8
from libc.string cimport memchr, memcmp

from mrcore._native.base.memory cimport Buffer, append, append_byte
from mrcore._native.mrjob.plain_json cimport decode, encode

from itertools import groupby
from operator import itemgetter

cdef enum ProtocolKind:
    OTHER, JSON, JSON_VALUE, TEXT_VALUE

# The keys are names of classes in mrjob.protocol. For any other class, the protocol's own methods are called.
KINDS = {"StandardJSONProtocol": JSON, "StandardJSONValueProtocol": JSON_VALUE, "TextValueProtocol": TEXT_VALUE}


def read_pairs(pieces, read, protocol):
    """Yields the pairs on the lines of `pieces`, which may be cut anywhere."""
    cdef ProtocolKind kind = KINDS.get(protocol, OTHER)
    cdef bytes text, last_key = None
    cdef const char* line
    cdef const char* end
    cdef const char* stop
    cdef const char* tab
    cdef Py_ssize_t size
    key = None
    for text in whole_lines(pieces):
        line = text
        end = line + len(text)
        while line < end:
            stop = <const char*>memchr(line, c"\n", end - line)
            size = stop - line
            while size and line[size - 1] == c"\r":
                size -= 1
            tab = <const char*>memchr(line, c"\t", size) if kind == JSON else NULL
            if tab:
                # As in mrjob, a repeated key is one object.
                if last_key is None or len(last_key) != tab - line or memcmp(<char*>last_key, line, tab - line):
                    last_key, key = line[:tab - line], decode(line, tab - line)
                value = decode(tab + 1, line + size - tab - 1)
            elif kind == JSON_VALUE:
                value = decode(line, size)
            elif kind == TEXT_VALUE:
                value = decode_text(line, size)
            else:
                key, value = read(line[:size])
            line = stop + 1
            yield key, value


def whole_lines(pieces):
    """Yields the same bytes in pieces that each end in a line feed."""
    cdef list held = []
    for piece in pieces:
        lines, line_feed, rest = piece.rpartition(b"\n")
        if line_feed:
            yield b"".join([*held, lines, line_feed])
            held.clear()
        held.append(rest)
    if any(held):
        yield b"".join([*held, b"\n"])


cdef inline object decode_text(const char* p, Py_ssize_t size):
    try:
        return PyUnicode_DecodeUTF8(p, size, NULL)
    except UnicodeDecodeError:
        return PyUnicode_DecodeLatin1(p, size, NULL)


@cython.final
cdef class PairWriter:
    """Appends lines to `out`, and calls `flush` whenever that holds `limit` bytes."""

    cdef Buffer out, line
    cdef size_t limit
    cdef object flush, write
    cdef ProtocolKind kind

    def __init__(self, Buffer out not None, size_t limit, flush, write, protocol):
        self.out, self.limit, self.flush, self.write = out, limit, flush, write
        self.kind = KINDS.get(protocol, OTHER)
        self.line = Buffer()

    cpdef write_line(self, key, value):
        # The line is built apart from `out`, since encoding may fail, or run code that prints.
        self.line.size = 0
        if self.kind == JSON:
            encode(self.line, key)
            append_byte(self.line, c"\t")
        if self.kind == JSON or self.kind == JSON_VALUE:
            encode(self.line, value)
        else:
            self.line.extend(self.write(key, value))
        append_byte(self.line, c"\n")
        append(self.out, self.line.data, self.line.size)
        if self.out.size >= self.limit:
            self.flush()


def drain(Buffer out not None):
    """Empties the buffer and returns its bytes in one step, so that none written by another thread is lost."""
    data = out.data[:out.size]
    out.size = 0
    return data


def write_pairs(pairs, write_line):
    owner = getattr(write_line, "__self__", None)
    cdef PairWriter writer = owner if isinstance(owner, PairWriter) else None
    for key, value in pairs:
        if writer is None:
            write_line(key, value)
        else:
            writer.write_line(key, value)


def emitted(function, pairs):
    """Yields all that a mapper, or a reducer, gives for these pairs."""
    for key, value in pairs:
        for new_key, new_value in function(key, value) or ():
            yield new_key, new_value


def grouped(pairs):
    for key, members in groupby(pairs, itemgetter(0)):
        yield key, values_of(members)


def values_of(members):
    for _, value in members:
        yield value
