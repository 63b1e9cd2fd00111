"""The order that GNU sort's options ask for."""

import re
import sys
from collections.abc import Sequence

from mrcore._native.lines.line_keys import LineCoder
from mrcore._native.lines.locales import Locale
from mrcore._tuples import NamedTuple
from mrcore.errors import JobError

ORDERINGS = "ghMnRV"
LETTERS = ORDERINGS + "bdfir"
FAR = sys.maxsize  # This lies past the end of any line.


class Place(NamedTuple):
    field: int  # Fields count from 0.
    byte: int  # This many bytes are skipped. At a key's end, 0 means the whole field.
    skips_blanks: bool


class Key(NamedTuple):
    start: Place
    end: Place
    ordering: str  # This is one of ORDERINGS, or empty for text.
    reverse: bool
    folds: bool
    ignoring: str  # This is d, i or empty.

    @property
    def is_whole_fields(self) -> bool:
        """Returns True if the key is some of the line's fields, just as they stand."""
        changed = self.ordering or self.folds or self.ignoring
        is_cut = self.start.skips_blanks or self.start.byte or self.end.byte
        return not (changed or is_cut) and self.start.field <= self.end.field


class Order:
    def __init__(
        self,
        keys: Sequence[str],
        letters: str,
        separator: bytes,
        terminator: bytes,
        *,
        stable: bool,
        unique: bool,
        locale: Locale,
    ) -> None:
        """`keys` are the values of -k, and `letters` the ordering options that were given on their own."""
        self.locale, self.seed = locale, b""
        is_keyed = letters.strip("r") or not locale.orders_bytes
        self.keys = [parse_key(key, letters) for key in keys or (["1"] if is_keyed else [])]
        self.separator, self.terminator = separator, terminator
        self.reverse, self.unique = "r" in letters, unique
        self.stable = bool(self.keys) and (stable or unique)
        self.is_random = any(key.ordering == "R" for key in self.keys)
        self.defers_last_key = False
        if not (self.stable or locale.orders_bytes):
            self._collate_whole_lines()
        self.collated_keys = [key for key in self.keys if not (key.ordering or locale.orders_bytes)]

    def _collate_whole_lines(self) -> None:
        """Adds the key that decides where all others tie. After several it seldom does, and is not worth encoding."""
        whole_line = parse_key("1", "r" if self.reverse else "")
        if whole_line not in self.keys:
            self.defers_last_key = len(self.keys) > 1
            self.keys.append(whole_line)
        self.stable = True

    def coder(self) -> LineCoder:
        """Returns a new LineCoder, since each thread needs its own."""
        options = {"reverse": self.reverse, "unique": self.unique, "stable": self.stable}
        options["defers_last_key"] = self.defers_last_key
        lifted = [] if self.collated_keys else self._liftable_keys()
        return LineCoder(self.keys, lifted, self.separator, self.terminator, self.locale, self.seed, **options)

    def _liftable_keys(self) -> list[int]:
        """Returns the numbers of the keys that can be lifted out of the line (see line_keys.pxd).

        A field's leading blanks help to order what comes before them, so such fields must stay.
        """
        lifted, free_from = [], 0
        for number, key in sorted(enumerate(self.keys), key=lambda item: item[1].start):
            keeps_order = self.separator or self.stable or key.start.field == 0
            if key.is_whole_fields and key.start.field >= free_from and keeps_order:
                lifted.append(number)
                free_from = key.end.field + 1
        return lifted


def parse_key(text: str, inherited: str) -> Key:
    """Parses a value of -k. A key with no letters of its own takes the `inherited` ones."""
    place = r"\s*\+?([0-9]+)(?:\.\s*\+?([0-9]+))?([A-Za-z]*)"
    match = re.fullmatch(f"{place}(?:,{place})?", text)
    if not match:
        raise JobError(f"-k {text!r} is not a key; write FIELD[.BYTE][LETTERS][,FIELD[.BYTE][LETTERS]], as in -k2,2n")
    field, byte, start_letters, end_field, end_byte, end_letters = match.groups("")
    if not (start_letters or end_letters):
        start_letters = end_letters = inherited
    letters = set(start_letters + end_letters)
    for letter in sorted(letters - set(LETTERS)):
        raise JobError(f"-k {text}: the letter {letter} is not an ordering option")
    ordering, ignoring = ("".join(filter(letters.__contains__, kind))[:1] for kind in (ORDERINGS, "di"))
    if len(letters & set("ghMn")) + bool(letters & set("diRV")) > 1:
        raise JobError(f"the options -{''.join(filter(letters.__contains__, 'dghiMnRV'))} are incompatible")
    start = Place(count(field) - 1, count(byte or "1") - 1, "b" in start_letters)
    end = Place(count(end_field) - 1 if end_field else FAR, count(end_byte), "b" in end_letters)
    if min(start.field, start.byte, end.field) < 0:
        raise JobError(f"-k {text}: fields and bytes are counted from 1")
    return Key(start, end, ordering, "r" in letters, "f" in letters and ordering not in ("g", "n"), ignoring)


def count(digits: str) -> int:
    return min(int(digits.lstrip("0")[:20] or "0"), FAR)
