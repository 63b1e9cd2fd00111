"""Reading and printing values, against Python's own."""

import io
import random
from datetime import datetime, timedelta
from decimal import Decimal

import pytest

from mrcore import Job, col


def cast(texts, kind):
    """None stands for a text that was refused."""
    job = Job(columns=["number", "text"], values=["number", col("text").cast(kind)])
    with pytest.warns(UserWarning, match="skipped"):
        found = dict(job.rows(enumerate([*texts, "?"]), skip_bad_records=True))
    return [found.get(number) for number in range(len(texts))]


def or_none(read, text):
    try:
        return read(text)
    except (ValueError, ArithmeticError):
        return None


@pytest.mark.parametrize("kind", [Decimal, float])
def test_numbers(kind):
    chance = random.Random(1)
    texts = ["".join(chance.choices("0123456789" * 3 + "..-/:", k=chance.randint(1, 20))) for _ in range(20_000)]
    texts = [text for text in texts if text.count(".") < 2]  # more could be marks between thousands
    assert cast(texts, kind) == [or_none(kind, text) for text in texts]


def test_timestamps_that_share_a_date_or_nearly_do():
    chance, texts = random.Random(2), []
    for _ in range(2000):
        text = str(datetime(1, 1, 1) + timedelta(seconds=chance.randrange(9998 * 365 * 86400)))
        place = chance.choice([0, 1, 2, 3, 5, 6, 8, 9, 11, 12, 14, 15, 17, 18])
        texts += [text, text[:place] + chance.choice("0123456789x") + text[place + 1 :]]
    assert cast(texts, datetime) == [or_none(datetime.fromisoformat, text) for text in texts]


def test_values_print_as_python_prints_them():
    chance = random.Random(3)
    values = [chance.uniform(-1, 1) * 10.0 ** chance.randint(-30, 30) for _ in range(3000)]
    values += [round(value, 2) for value in values] + [chance.getrandbits(bits) for bits in range(1, 140)]
    values += [Decimal(chance.randint(-(10**20), 10**20)).scaleb(-chance.randrange(6)) for _ in range(500)]
    values += [True, datetime(1, 2, 3, 4, 5, 6, 7), datetime(9999, 12, 31).date(), float("nan"), -0.0]
    Job(columns=["value"]).run(values, output := io.BytesIO())
    assert output.getvalue().decode().splitlines() == list(map(str, values))


def test_case_changes_as_str_does():
    texts = [
        "".join(map(chr, range(start, start + 50))) for start in range(0, 0x1F000, 50) if not 0xD7C0 < start < 0xE000
    ]
    texts += ["ΟΔΟΣ ΟΔΟΣ", "straße"]
    job = Job(columns=["text"], values=[col("text").upper(), col("text").lower()])
    assert list(job.rows(texts)) == [(text.upper(), text.lower()) for text in texts]
