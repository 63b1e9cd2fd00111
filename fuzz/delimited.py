"""Damaged delimited text.

Every kernel, split size and a pipe must give the same rows or the same error, and rows must be the csv module's.
"""

import csv
import io
import random
import warnings
from datetime import date, datetime
from decimal import Decimal

from fuzz.damage import damaged
from fuzz.splitting import read_every_way
from mrcore import Csv, InputError, Job, Lines, Tsv

PIECES = ["a", "bc", "", " ", ",", ";", "\t", '"', '""', "\n", "\r\n", "\r", "\\", "é", "漢字", "x" * 70, '",\n"']
JUNK = [*(piece.encode() for piece in PIECES), b"\0", b"\xc3", b"\xef\xbb\xbf", b"-", b"#", b".", b"e", b"9" * 40]
TYPED = {
    int: ["0", "-17", "1,250", "9" * 38, ""],
    float: ["1.5", "-1e308", "nan", "1.71921696E8", "0." + "1" * 900],
    Decimal: ["$1,250.00", "1250,00", "1e30", "-0.01", "(3.50)", "9" * 36 + ".99"],
    bool: ["t", "FALSE", "yes", "0"],
    date: ["2016-12-31", "31.12.2016", "0001-01-01"],
    datetime: ["2016-12-31T23:59:59.123456789", "2016-02-29 00:00", "9999-12-31 23:59:59+01:00"],
}


def make_case(rng):
    """A format, its text, and how the csv module would read that, if it reads it the same way."""
    types = rng.choices([str, str, bytes, *TYPED] if rng.random() < 0.3 else [str], k=rng.choice([1, 2, 3, 3, 20]))
    columns = {f"c{number}": type for number, type in enumerate(types)}
    pieces = rng.sample(PIECES, rng.randint(1, 6))

    def field(type):
        return rng.choice(TYPED[type]) if type in TYPED else "".join(rng.choices(pieces, k=rng.randrange(4)))

    delimiter, escape, trim = rng.choice(",;\t:"), rng.choice([None, None, "\\"]), rng.random() < 0.2
    text = io.StringIO()
    csv.writer(
        text, delimiter=delimiter, escapechar=escape, quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    ).writerows([field(type) for type in types] for _ in range(rng.choice([1, 5, 40, 2000 // len(types)])))
    body = text.getvalue().replace("\r\n", rng.choice(["\n", "\r\n"])).encode()
    data = f"{delimiter.join(columns)}\n".encode() + (damaged(body, rng, JUNK) if rng.random() < 0.8 else body)
    if rng.random() < 0.3:
        options = {"comment": rng.choice([None, "a", "#"]), "ragged": rng.random() < 0.3}
        formats = [Csv(**options), Csv(header=False, **options), Csv(types={"c0": str}), Tsv(), Lines(), Lines(bytes)]
        top = "".join(rng.choices([*pieces, "#", "\n", "sep=", "c0"], k=rng.choice([0, 0, 3, 9])))
        return rng.choice(formats), top.encode() + data, None
    format = Csv(columns=columns, delimiter=delimiter, escape=escape, trim=trim)
    is_plain = set(types) == {str} and len(types) > 1 and not trim and not escape
    return format, data, delimiter if is_plain else None


def outcome(format, source, skips):
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(Job(input=format).rows(source, threads=2, skip_bad_records=skips))
    except InputError as error:
        return str(error).removeprefix("standard input" if source == "-" else str(source))


def filled(rows):
    """The csv module does not tell an empty field, which is None, from empty text."""
    texts = (tuple(field or "" for field in row) for row in rows)
    return [row for row in texts if "".join(row).strip()]


def try_seed(seed, folder):
    rng, path = random.Random(seed), folder / "fuzzed"
    format, data, delimiter = make_case(rng)
    skips = rng.random() < 0.4
    expected = read_every_way(lambda source: outcome(format, source, skips), data, path, rng)
    if delimiter and not skips and isinstance(expected, list):
        _, *rows = csv.reader(io.StringIO(data.decode(), newline=""), delimiter=delimiter, strict=True)
        assert filled(expected) == filled(rows), data[:500]
