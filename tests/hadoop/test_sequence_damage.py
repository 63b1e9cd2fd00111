"""Cut, damaged and lying SequenceFiles. They are built here byte by byte, without mrcore's writer."""

import random
import struct
import subprocess
import sys
import zlib

import pytest
from sequence_samples import MODES, VISIT, pipe_in, rows_by_split, visits, write

from mrcore import InputError, Job
from mrcore.hadoop import Reader, SequenceFile, Writable

MARKER = bytes(range(100, 116))
SYNC = b"\xff" * 4 + MARKER
RECORDS = [(f"key {number}", "value " * number) for number in range(6)]


def vint(number):
    return bytes([number]) if number < 128 else b"\x8c" + number.to_bytes(4)


def text(value):
    return vint(len(value)) + value.encode()


def header(compression, codec="Default", value="org.apache.hadoop.io.Text"):
    flags = bytes([compression != "none", compression == "block"])
    codec = text(f"org.apache.hadoop.io.compress.{codec}Codec") if compression != "none" else b""
    return b"SEQ\6" + text("org.apache.hadoop.io.Text") + text(value) + flags + codec + bytes(4) + MARKER


def record(key, value):
    return struct.pack(">ii", len(key) + len(value), len(key)) + key + value


def block(count, *buffers, compress=zlib.compress):
    return SYNC + vint(count) + b"".join(vint(len(stored)) + stored for stored in map(compress, buffers))


def block_of(records):
    keys, values = ([text(side) for side in sides] for sides in zip(*records, strict=True))
    buffers = [b"".join(vint(len(key)) for key in keys), b"".join(keys), b"".join(vint(len(v)) for v in values)]
    return block(len(records), *buffers, b"".join(values))


def pieces(compression):
    """A file's header and then its items, each with the records in it."""
    if compression == "block":
        items = [(block_of(RECORDS[at : at + 2]), RECORDS[at : at + 2]) for at in (0, 2, 4)]
    else:
        encode = zlib.compress if compression == "record" else bytes
        items = [(record(text(key), encode(text(value))), [(key, value)]) for key, value in RECORDS]
        items[2:2] = items[5:5] = [(SYNC, [])]
    return [(header(compression), []), *items]


def read(path, data, size=10**9):
    path.write_bytes(data)
    return [row for rows in rows_by_split(SequenceFile(), path, size) for row in rows]


@pytest.mark.parametrize("compression", ["none", "record", "block"])
def test_every_cut_inside_an_item_names_that_item(tmp_path, monkeypatch, compression):
    before, records = b"", []
    for piece, inside in pieces(compression):
        for size in range(bool(before), len(piece)):
            message = rf", offset {len(before)}: .*cut short" if before else r", offset \d+: "
            with pytest.raises(InputError, match="cut" + message):
                read(tmp_path / "cut", before + piece[:size], 1 if size % 2 else 10**9)
            with pytest.raises(InputError, match="standard input" + message):
                list(Reader(pipe_in(monkeypatch, before + piece[:size])))
        before, records = before + piece, records + inside
        assert read(tmp_path / "whole", before) == records


@pytest.mark.parametrize("size", [1, 10**9])
def test_no_flipped_bit_in_a_block_changes_a_record(tmp_path, size):
    data, harmless = b"".join(piece for piece, _ in pieces("block")), 0
    for at in range(len(header("block")) - len(MARKER), len(data)):
        try:
            assert read(tmp_path / "bad", data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :], size) == RECORDS
            harmless += 1  # a compressed stream is padded to a whole byte
        except InputError as error:
            assert "bad, offset" in str(error)
    assert harmless < 12


@pytest.mark.parametrize("compression", ["none", "record"])
@pytest.mark.parametrize("size", [1, 10**9])
def test_a_damaged_sync_mark_loses_no_records(tmp_path, compression, size):
    data = b"".join(piece for piece, _ in pieces(compression))
    start = data.index(SYNC)
    for at in range(start, start + len(SYNC)):
        with pytest.raises(InputError, match=f"bad, offset {start}: "):
            read(tmp_path / "bad", data[:at] + b"\0" + data[at + 1 :], size)


@pytest.mark.parametrize(("compression", "codec"), MODES)
def test_random_damage_is_read_or_refused(tmp_path, compression, codec):
    rng, refused = random.Random(f"{compression} {codec}"), 0
    data = write(tmp_path / "good", visits(8), value=VISIT, compression=compression, codec=codec).read_bytes()
    for _ in range(120):
        at = rng.randrange(len(data))
        junk = rng.choice([b"", b"\xff" * 4, b"\x7f\xff\xff\xff", b"\x88", b"\0", rng.randbytes(3)])
        (tmp_path / "bad").write_bytes(data[:at] + junk + data[at + rng.choice([len(junk), 1]) :])
        try:
            assert len(list(Reader(tmp_path / "bad", writables=VISIT))) == 8
        except InputError as error:
            assert "bad" in str(error)
            refused += 1
    assert refused > 30


HUGE = 2**31 - 1
LIES = {
    "cut short": header("none") + struct.pack(">ii", HUGE, 1) + b"abc",
    "lengths are damaged": header("none") + struct.pack(">ii", 2, 3) + b"ab",
    "too few bytes for .*Text": header("none") + record(b"\0", vint(HUGE)),
    "left over after .*Text": header("none") + record(b"\0", b"\0\0"),
    "block is cut short": header("block") + SYNC + vint(1) + vint(HUGE),
    "a length is damaged": header("block") + SYNC + b"\x87\x70",
    "record lengths are damaged": header("block") + block(HUGE, b"\1", b"\0", b"\1", b"\0"),
    "past the limit of 64 MiB": header("block") + block(1, b"\1", b"\0", vint(HUGE), b"\0"),
    "less than its record lengths say": header("block") + block(1, b"\1", b"\0", vint(60 << 20), b"\0"),
    "more than its 1 records": header("block") + block(1, b"\1", b"\0", b"\1", b"\0\0"),
    "chunk claims": header("record", "Lz4") + record(b"\0", struct.pack(">ii", HUGE, HUGE)),
    "snappy codec finds": header("record", "Snappy") + record(b"\0", struct.pack(">ii", HUGE, 5) + b"\xff" * 4 + b"\7"),
    "header is damaged or cut": header("none")[:-20] + struct.pack(">i", HUGE) + MARKER,
    "its codec, .*LzoCodec": header("block", "Lzo"),
    "has version 5": b"SEQ\5" + header("none")[4:],
    "empty, so it is not a SequenceFile": b"",
}


@pytest.mark.parametrize("message", LIES)
def test_lies(tmp_path, message):
    (tmp_path / "liar").write_bytes(LIES[message])
    with pytest.raises(InputError, match=f"liar[,:] .*{message}"):
        list(Reader(tmp_path / "liar"))


def test_a_value_that_expands_past_the_limit(tmp_path):
    value = zlib.compress(bytes(65 << 20), 1)
    with pytest.raises(InputError, match=f"offset {len(header('record'))}: a record is past the limit of 64 MiB"):
        read(tmp_path / "bomb", header("record") + record(b"\0", value))


def test_a_wrong_declaration_is_noticed_even_in_fields_not_used(tmp_path):
    (tmp_path / "pairs").write_bytes(header("none", value="a.Pair") + record(b"\0", bytes(8)))
    for fields, fault in ({"x": "Int"}, "left over"), ({"x": "Int", "y": "Long"}, "too few"):
        with pytest.raises(InputError, match=f"{fault} .* a.Pair; .*declared wrongly"):
            Job(input=SequenceFile(writables=Writable("a.Pair", fields)), values="x").rows(tmp_path / "pairs")


@pytest.mark.parametrize("compression", ["none", "block"])
def test_a_file_that_shrinks(tmp_path, compression):
    rng = random.Random(1)
    path = write(
        tmp_path / "shrinks", [("", rng.randbytes(999)) for _ in range(3000)], value="Bytes", compression=compression
    )
    with Reader(path) as reader, open(path, "r+b") as file:
        next(reader)
        file.truncate(1_500_000)
        with pytest.raises(InputError, match="shrinks: the file shrank"):
            list(reader)


def test_one_enormous_block_is_read_within_the_budget(tmp_path):
    count, value = 150_000, text("x" * 1000)
    stream = zlib.compressobj(1)
    values = b"".join(stream.compress(value * 1000) for _ in range(count // 1000)) + stream.flush()
    stored = [*map(zlib.compress, [b"\1" * count, b"\0" * count, vint(len(value)) * count]), values]
    (tmp_path / "block").write_bytes(header("block") + block(count, *stored, compress=bytes))
    script = """
import sys, mrcore, mrcore.hadoop
job = mrcore.Job(input=mrcore.hadoop.SequenceFile(), group_by="value", reduce=mrcore.count())
[(_, count)] = job.rows(sys.argv[1], memory="8M")
print(count, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    found, peak = map(int, subprocess.check_output([sys.executable, "-c", script, tmp_path / "block"]).split())
    assert found == count
    assert peak < (8 + 64) * 1024


@pytest.mark.parametrize("compression", ["none", "record", "block"])
def test_a_record_of_16_mib(tmp_path, monkeypatch, compression):
    records = [("a", b"b"), ("large", random.Random(1).randbytes(1 << 20) * 16), ("c", b"d")]
    path = write(tmp_path / "large", records, value="Bytes", compression=compression)
    assert list(Reader(path)) == records
    assert list(Reader(pipe_in(monkeypatch, path.read_bytes()))) == records
