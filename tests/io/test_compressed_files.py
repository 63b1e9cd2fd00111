"""Compressed inputs and outputs, against the standard library's codecs."""

import bz2
import gzip
import random
import sys
import zlib

import pytest

from mrcore._formats.outputs import OutputFormat
from mrcore._io.codecs import CODECS
from mrcore._io.files import open_input
from mrcore.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LIBRARIES = {".gz": gzip, ".bz2": bz2, ".zst": zstd, ".deflate": zlib}
TEXT = b"".join(b"%d\tline\n" % number for number in random.Random(1).choices(range(10**6), k=2000))


def read_all(path, encoding=None):
    with open_input(str(path), encoding) as stream:
        return b"".join(iter(lambda: stream.read(100_000), b""))


@pytest.mark.parametrize("suffix", LIBRARIES)
def test_reads_several_members(tmp_path, suffix):
    members = [TEXT, b"", b"\0" * 3_000_000, b"x", random.Random(2).randbytes(1_100_000), TEXT]
    (path := tmp_path / f"in{suffix}").write_bytes(b"".join(map(LIBRARIES[suffix].compress, members)))
    assert read_all(path) == b"".join(members)


def test_reads_a_gzip_header_with_a_name_and_recodes(tmp_path):
    with gzip.open(tmp_path / "IN.GZ", "wb") as file:
        file.write("é\n".encode("utf-16"))
    assert read_all(tmp_path / "IN.GZ", "utf-16") == "é\n".encode()


@pytest.mark.parametrize("suffix", LIBRARIES)
def test_a_cut_file_is_an_error(tmp_path, suffix):
    member = LIBRARIES[suffix].compress(TEXT[:60])
    for size in set(range(2 * len(member))) - {len(member)}:
        (path := tmp_path / f"cut{suffix}").write_bytes((member * 2)[:size])
        with pytest.raises(InputError, match=f"cut{suffix}, before offset {size}: .*cut short"):
            read_all(path)


@pytest.mark.parametrize("codec", ["default", "gzip", "bzip2", "zstd"])
def test_damage_is_an_error(tmp_path, codec):
    stored = bytearray(CODECS[codec].compress(TEXT))
    stored[len(stored) // 2] ^= 1
    for content in stored, TEXT, CODECS[codec].compress(TEXT) + TEXT:
        (path := tmp_path / f"bad{CODECS[codec].suffix}").write_bytes(content)
        with pytest.raises(InputError, match=path.name):
            read_all(path)


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("text", [b"", TEXT * 45], ids=["empty", "long"])
def test_output_is_the_same_however_it_was_cut(tmp_path, codec, text):
    format, parts = OutputFormat(codec), set()
    for threads, step in (1, 10**7), (3, 70_001):
        pieces = []
        with format.part(pieces.append, threads) as write:
            for start in range(0, len(text), step):
                write(text[start : start + step])
        parts.add(b"".join(pieces))
    [part] = parts
    (path := tmp_path / f"part{format.suffix}").write_bytes(part)
    assert read_all(path) == text
    if format.suffix in (".gz", ".bz2", ".zst"):
        assert LIBRARIES[format.suffix].decompress(part) == text
