"""The header of a SequenceFile, version 6."""

from __future__ import annotations

from collections.abc import Mapping

from mrcore._formats.base import Mismatch
from mrcore._io.codecs import BY_CLASS, Codec
from mrcore._io.files import HEAD_SIZE, SEQUENCE_MAGIC
from mrcore._tuples import NamedTuple
from mrcore.errors import Damaged, InputError, abridged

SYNC_ESCAPE = b"\xff\xff\xff\xff"
MARKER_SIZE = 16
MAX_VINT = 9


class Header(NamedTuple):
    key_class: str
    value_class: str
    compression: str  # This is "none", "record" or "block".
    codec: Codec | None
    metadata: Mapping[str, str]
    marker: bytes = b""
    size: int = 0  # This is the header's size in the file that it was read from.

    @property
    def sync(self) -> bytes:
        return SYNC_ESCAPE + self.marker

    def encode(self) -> bytes:
        flags = bytes([self.compression != "none", self.compression == "block"])
        codec = text(self.codec.class_name) if self.codec else b""
        pairs = sorted(self.metadata.items())
        metadata = len(pairs).to_bytes(4) + b"".join(text(name) + text(value) for name, value in pairs)
        return SEQUENCE_MAGIC + text(self.key_class) + text(self.value_class) + flags + codec + metadata + self.marker


def has_magic(head: bytes) -> bool:
    """Returns True if the bytes start a SequenceFile of any version.

    Text may well start with SEQ, but not with a control character below the tab next.
    """
    return len(head) > 3 and head.startswith(b"SEQ") and head[3] < ord("\t")


def read_header(name: str, head: bytes) -> Header:
    if not has_magic(head):
        raise Mismatch(f"{name}, offset 0: {'this is' if head else 'the file is empty, so it is'} not a SequenceFile")
    if not head.startswith(SEQUENCE_MAGIC):
        raise InputError(f"{name}, offset 3: this SequenceFile has version {head[3]}, and only version 6 is read")
    cursor = HeaderReader(head, len(SEQUENCE_MAGIC))
    try:
        key_class, value_class, flags = cursor.text(), cursor.text(), cursor.take(2)
        if not (compression := {b"\0\0": "none", b"\1\0": "record", b"\1\1": "block"}.get(bytes(flags))):
            raise Damaged("the header is damaged")
        codec_class = "" if compression == "none" else cursor.text()
        metadata = {cursor.text(): cursor.text() for _ in range(int.from_bytes(cursor.take(4)))}
        marker = bytes(cursor.take(MARKER_SIZE))
    except EOFError:
        cause = "cut short" if len(head) < HEAD_SIZE else f"past the limit of {HEAD_SIZE >> 10} KiB"
        raise InputError(f"{name}, offset {cursor.at}: the header is damaged or {cause}") from None
    except (Damaged, UnicodeError):
        raise InputError(f"{name}, offset {cursor.at}: the header is damaged") from None
    if compression != "none" and codec_class not in BY_CLASS:
        raise InputError(f"{name}: its codec, {abridged(codec_class, 120)}, is not one that mrcore reads")
    return Header(key_class, value_class, compression, BY_CLASS.get(codec_class), metadata, marker, cursor.at)


class HeaderReader:
    """Reads a header's fields in order. Raises EOFError where the data runs out."""

    def __init__(self, data: bytes | memoryview, at: int = 0) -> None:
        self.data, self.at = data, at

    def take(self, size: int) -> bytes | memoryview:
        if size > len(self.data) - self.at:
            raise EOFError
        self.at += size
        return self.data[self.at - size : self.at]

    def length(self) -> int:
        """Reads a vint that must not be negative."""
        [first] = self.take(1)
        if first < 0x80:
            return first
        if not 0x8C <= first <= 0x8F:
            raise Damaged("a length is damaged")
        return int.from_bytes(self.take(0x90 - first))

    def text(self) -> str:
        return str(self.take(self.length()), "utf-8")


def length(number: int) -> bytes:
    size = (number.bit_length() + 7) // 8
    return bytes([number]) if number < 0x80 else bytes([0x90 - size]) + number.to_bytes(size)


def text(value: str) -> bytes:
    return length(len(data := value.encode())) + data
