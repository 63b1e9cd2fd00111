"""Seeded inputs for the bundled jobs, and each job in plain Python."""

import csv
import io
import random
from collections import defaultdict
from datetime import date, datetime, timedelta
from decimal import Decimal

ODD_CITIES = ["", "straße", "STRASSE", "İzmir", "ǆep", 'O"Fallon', "A, B", "two\nlines", "tab\there", "back\\slash"]


def donation_rows(count, seed=1):
    chance = random.Random(seed)
    cities = ODD_CITIES + [f"City {number}" for number in range(count // 8)]
    rows = [["donation_id", "donor_city", "donor_state", "donor_is_teacher", "total", "message"]]
    for _ in range(count):
        city = chance.choice(cities if chance.random() < 0.8 else ODD_CITIES)
        total = chance.choice(["10", "25.5", f"{chance.randrange(10**7) / 100:.2f}", "0.125", "-3.10"])
        message = chance.choice(["", "thanks", 'a "quoted"\r\nline, and more', "x" * 100])
        state = chance.choice(["IL", "il", "NY", "", "Ca"])
        spelling = chance.choice([city, city.lower()])
        rows.append([f"{chance.getrandbits(40):x}", spelling, state, chance.choice("fft"), total, message])
    return rows


def chat_rows(count, seed=2):
    chance = random.Random(seed)
    zones = [*range(-2, count // 40), "lobby", "Lobby", "10a"]
    moments = (datetime(2016, 12, 25) + timedelta(seconds=chance.randrange(10 * 86400)) for _ in range(count))
    rows = [
        [str(moment), str(chance.choice(zones)), str(chance.choice([9, 100, chance.randrange(300)]))]
        for moment in moments
    ]
    return [["timestamp", "zone", "value"], *rows]


def ledger_rows(count, seed=3):
    chance = random.Random(seed)
    days = (date(2016, 12, 1) + timedelta(chance.randrange(90)) for _ in range(count))
    rows = [
        [f"{day:%d.%m.%Y}", chance.choice("ABC"), f"k{chance.randrange(60)}", str(chance.randrange(-9, 99))]
        for day in days
    ]
    return [["date", "a", "b", "value"], *rows]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def as_output(rows):
    escapes = str.maketrans({"\t": "\\t", "\n": "\\n", "\r": "\\r", "\\": "\\\\"})
    return "".join("\t".join(str(value).translate(escapes) for value in row) + "\n" for row in rows).encode()


def money(text):
    return Decimal(text or 0) + Decimal("0.00")


def sum_by_city(rows):
    sums = defaultdict(Decimal)
    for _, city, _, teacher, total, _ in rows[1:]:
        if teacher == "f":
            sums[city.upper()] += money(total)
    return sorted(sums.items())


def donations(rows):
    return [(total, city) for city, total in sorted(sum_by_city(rows), key=lambda pair: -pair[1])]


def donations_by_place(rows):
    kept = [(id, state, city, money(total)) for id, city, state, _, total, _ in rows[1:] if state and city]
    return sorted(kept, key=lambda row: (row[1].upper(), row[2].upper(), -row[3], row[0]))


def chat_peaks(rows, top=1):
    readings = defaultdict(list)
    for moment, zone, value in rows[1:]:
        is_number = zone.lstrip("-").isdigit()
        readings[not is_number, int(zone) if is_number else zone, moment[:10]].append(int(value))
    return [(*key[1:], value) for key in sorted(readings) for value in sorted(readings[key], reverse=True)[:top]]


def running_total(rows):
    sums, totals = defaultdict(int), defaultdict(int)
    for day, *key, value in rows[1:]:
        sums[tuple(key), datetime.strptime(day, "%d.%m.%Y").date()] += int(value)
    result = []
    for key, day in sorted(sums):
        totals[key] += sums[key, day]
        result.append((day, *key, totals[key]))
    return result
