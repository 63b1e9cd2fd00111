"""Delimited text against the csv module, however it is split."""

import csv
import io
import random
import sys

import pytest

import mrcore
from mrcore import Column, Csv, InputError, Job, Lines, Tsv
from mrcore._formats.base import Sizing
from mrcore._formats.delimited.splits import TextTable

PIECES = ["a", "bc", "", " ", ",", ";", '"', '""', "\n", "\r\n", "\\", "é", "漢字", "x" * 70, '",\n"', "1,2,3\n"]
AS_TEXT = Column(str, default="")
NAMES = ["a", "b", "c"]


@pytest.fixture(params=[61, 1000, 1 << 20])
def split_size(request, monkeypatch):
    monkeypatch.setattr(Sizing, "offsets", lambda _, start, size: [*range(start, size, request.param), size])


def random_rows(chance, count):
    pieces = chance.sample(PIECES, chance.randint(2, len(PIECES)))
    return [
        tuple(f"{'r' * (c == 1)}{''.join(chance.choices(pieces, k=chance.randrange(4)))}" for c in range(3))
        for _ in range(count)
    ]


def read(path, format, **options):
    return [tuple(row) for row in Job(input=format).rows(path, threads=3, **options)]


@pytest.mark.parametrize("seed", range(8))
def test_reads_what_csv_wrote(seed, kernel, split_size, tmp_path):
    chance = random.Random(seed)
    rows = random_rows(chance, 300)
    delimiter, escape = chance.choice(",;\t"), chance.choice([None, "\\"])
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=delimiter,
        escapechar=escape,
        doublequote=escape is None or chance.random() < 0.5,
        quoting=chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ).writerows([NAMES, *rows])
    (tmp_path / "t").write_text(
        chance.choice(["", "\ufeff"]) + text.getvalue()[: chance.choice([None, -2])], newline=""
    )
    assert read(tmp_path / "t", Csv(delimiter=delimiter, escape=escape, types=AS_TEXT)) == rows


@pytest.mark.parametrize("role", ["delimiter", "quote", "escape"])
def test_any_ascii_character_can_be_a_mark(role, kernel, tmp_path):
    chance = random.Random(role)
    usual = {"delimiter": ",", "quote": '"', "escape": "\\"}
    characters = [*map(chr, range(1, 128))]
    for mark in sorted({*characters} - {*"\r\n x", *usual.values()}):
        marks = usual | {role: mark}
        pieces = [*characters, *"\0éÊ\x8a\x8d¬", *[*marks.values(), "\r\n"] * 8]
        rows = [tuple("x" + "".join(chance.choices(pieces, k=9)) for _ in NAMES) for _ in range(40)]
        with (tmp_path / "t").open("w", newline="") as file:
            csv.writer(
                file, delimiter=marks["delimiter"], quotechar=marks["quote"], escapechar=marks["escape"]
            ).writerows(rows)
        assert read(tmp_path / "t", Csv(columns=NAMES, header=False, trim=False, **marks)) == rows, mark


@pytest.mark.parametrize("through_python", [False, True])
def test_stray_quotes_and_rows_that_look_like_rows_inside_quotes(through_python, kernel, split_size, tmp_path):
    chance = random.Random(1)
    lines = ['5" disk,a"b,c"\n', '"' + "1,2,3\n" * 40 + '",x,y\n', "1,2,3\n", '"a","b""",""\r\n', "\n"]
    text = "a,b,c\n" + "".join(chance.choices(lines, k=100))
    (tmp_path / "t").write_text(text, newline="")
    expected = [tuple(row) for row in csv.reader(io.StringIO(text, newline="")) if row][1:]
    job = Job(input=Csv(), map=tuple if through_python else None)
    assert list(job.rows(tmp_path / "t", threads=2)) == expected


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("1,2\n", "2 fields where 3 are expected"),
        ("1,2,3,4\n", "4 fields where 3 are expected"),
        ('1,"2"x,3\n', "field 2 has text after its closing quote"),
        ("1,2,x\n", "column c: 'x' is not a whole number"),
        ("1,\udce9,3\n", "is not UTF-8; name its encoding with encoding="),
    ],
)
def test_a_bad_row_is_named_by_its_true_line(bad, cause, split_size, tmp_path):
    good = '1,"two\r\nlines",3\r\n' * 200
    (tmp_path / "t").write_text(f"a,b,c\n{good}{bad}{good}{bad}", errors="surrogateescape", newline="")
    format = Csv(columns={"a": str, "b": str, "c": int})
    with pytest.raises(InputError, match=f"t, line 402: .*{cause}"):
        read(tmp_path / "t", format)
    with pytest.warns(UserWarning, match="skipped 2 bad records; the first: .*line 402"):
        assert len(read(tmp_path / "t", format, skip_bad_records=True)) == 400


@pytest.mark.parametrize("bad", [b"\xe9", b"\xc3", b"\xed\xa0\x80", b"\xc0\xaf"])
def test_bad_bytes_are_found_among_many_letters_beyond_ascii(bad, kernel, tmp_path):
    good = "é,漢字,x\n".encode() * 20_000
    (tmp_path / "t").write_bytes(b"a,b,c\n" + good + b"x,y," + bad + b"\n" + good + b"x," + bad + b",z\n" + good)
    with pytest.raises(InputError, match=r"line 40003: .*is not UTF-8"):
        read(tmp_path / "t", Csv(columns={"a": str, "b": str}))
    assert len(read(tmp_path / "t", Csv(columns={"a": str}))) == 60_002


@pytest.mark.parametrize("seed", range(4))
def test_a_few_fields_of_wide_rows(seed, kernel, split_size, tmp_path):
    chance = random.Random(seed)
    pieces = [[""], ["", "a"], ["abc", "x" * 70], PIECES][seed]
    rows = [[str(number), *chance.choices(pieces, k=39)] for number in range(400)]
    picked = [0, *chance.sample(range(1, 39), 3), 39]
    short = [["1"] * 15, ["2"] * 25]  # together they are as wide as one row
    with (tmp_path / "t").open("w", newline="") as file:
        csv.writer(file).writerows([range(40), *rows[:200], *short, *rows[200:]])
    with pytest.warns(UserWarning, match="skipped 2 bad records.* 15 fields where 40"):
        found = list(Job(input=Csv(types=AS_TEXT), values=picked).rows(tmp_path / "t", skip_bad_records=True))
    assert found == [tuple(row[place] for place in picked) for row in rows]


@pytest.mark.parametrize("field", ['"a,""\n"', '""', "\\,\\\n", '"\\""', "\\\\" * 31 + "\\,", "\\\\" * 70 + "\\,"])
def test_quotes_and_escapes_carry_across_blocks_and_strips(field, kernel, tmp_path):
    for padding in [*range(1, 70), *range(4096 - 150, 4096 + 2)]:
        text = f"{'x' * padding},{field}\r\n" + f"{field},y\r\n" * 3
        (tmp_path / "t").write_text(text, newline="")
        expected = list(map(tuple, csv.reader(io.StringIO(text, newline=""), escapechar="\\")))
        assert read(tmp_path / "t", Csv(header=False, delimiter=",", escape="\\", columns=["a", "b"])) == expected


def test_an_odd_byte_is_noticed_at_any_place_in_a_field(kernel, tmp_path):
    places = [(before, after) for before in range(130) for after in (0, 1, 70)]
    for written, meant in [('""', '"'), ("\\,", ","), ("\udce9", None)]:
        text = "".join(f'1,"{"x" * before}{written}{"y" * after}"\n' for before, after in places)
        (tmp_path / "t").write_text(text, errors="surrogateescape")
        job = Job(input=Csv(header=False, escape="\\", columns=["a", "b"]))
        result = job.run(tmp_path / "t", output := io.BytesIO(), skip_bad_records=True)
        expected = [f"1\t{'x' * before}{meant}{'y' * after}" for before, after in places if meant]
        assert output.getvalue().decode().splitlines() == expected
        assert result.counters["rows_skipped"] == len(places) - len(expected)


def test_an_unclosed_quote_is_never_skipped(split_size, tmp_path):
    (tmp_path / "t").write_text("a,b\n" + "1,2\n" * 500 + '1,"2\n' + "1,2\n" * 500)
    with pytest.raises(InputError, match="line 502: an unclosed quote"):
        read(tmp_path / "t", Csv(), skip_bad_records=True)


def test_a_pipe_reads_as_a_file_does(monkeypatch, resources):
    rows = random_rows(random.Random(5), 30_000)
    text = io.StringIO()
    csv.writer(text).writerows([NAMES, *rows])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.getvalue().encode())))
    assert list(Job(input=Csv(types=AS_TEXT)).rows("-", **resources)) == rows
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(f"{text.getvalue()}1\n".encode())))
    line = len(text.getvalue().encode().splitlines()) + 1
    with pytest.raises(InputError, match=f"standard input, line {line}: 1 field where 3"):
        list(Job().rows("-", **resources))


def test_lines_end_as_in_hadoop(kernel, split_size, tmp_path):
    chance = random.Random(2)
    data = "".join(chance.choices(["a", '"', "é,", "\n", "\r\n", "\r", "\\", "y" * 90], k=3000)).encode()
    (tmp_path / "t").write_bytes(data)
    assert read(tmp_path / "t", Lines()) == [(line.decode(),) for line in data.splitlines()]


def test_tsv_reads_back_what_a_job_wrote(kernel, split_size, tmp_path):
    rows = [*random_rows(random.Random(3), 300), ("", "", ""), ("\t", "\\t", "\r")]
    Job(columns=NAMES).run(rows, tmp_path / "out")
    assert read(tmp_path / "out", Tsv(columns=NAMES, types=AS_TEXT)) == rows


def test_columns_that_a_job_does_not_use_are_not_converted(tmp_path):
    (tmp_path / "t").write_text("a,b\nx,not a number\n")
    job = Job(input=Csv(columns={"a": str, "b": int}), group_by="a", reduce=mrcore.count())
    assert list(job.rows(tmp_path / "t")) == [("x", 1)]


def test_a_split_does_not_change_while_it_is_sent_to_a_worker(monkeypatch, tmp_path):
    (tmp_path / "t").write_text("a,b\n" + 'x,"y\nz"\n' * 200_000)
    sent, make = [], TextTable._exact_splits

    def noting(*arguments):
        for split in make(*arguments):
            sent.append((split, dict(vars(split))))
            yield split

    monkeypatch.setattr(TextTable, "_exact_splits", noting)
    assert sum(1 for _ in Job(input=Csv(), map=tuple).rows(tmp_path / "t", threads=2)) == 200_000
    assert len(sent) > 1 and all(vars(split) == fields for split, fields in sent)
