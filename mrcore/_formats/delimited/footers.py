"""Finding the rows at a file's end that `footer` passes over."""

import sys
from collections.abc import Callable

from mrcore._formats.delimited.heads import Shape
from mrcore._native.base.byte_reader import ByteReader
from mrcore._native.base.memory import Buffer
from mrcore._native.text.exact_reader import first_rows
from mrcore._native.text.scanner import Scanner
from mrcore._tuples import NamedTuple

FIRST_SPAN = 8 << 10


class Footer(NamedTuple):
    """What stands after a file's last record, and its lines of each kind."""

    start: int
    footer_lines: int = 0
    comment_lines: int = 0
    empty_rows: int = 0


def find_footer(read: Callable[[int, int], bytes], start: int, stop: int, shape: Shape, count: int | None) -> Footer:
    """Takes the last `count` rows that are not empty. A row begins at `start`, and the input ends at `stop`."""
    if not count:
        return Footer(stop)
    span = FIRST_SPAN
    while True:
        text = read(begin := max(start, stop - span), stop)
        text = text[first_row_start(text, shape) :] if begin > start else text
        rows = first_rows(text, shape.dialect, True, sys.maxsize)
        if len(rows) > count or begin == start:
            break
        span *= 4
    if not (rows := rows[-count:]):
        return Footer(stop)
    gaps = zip([end for _, end, _ in rows], [*(first for first, _, _ in rows[1:]), len(text)], strict=True)
    others = [line for first, end in gaps for line in text[first:end].splitlines()]
    comments = sum(line.startswith((shape.dialect.comment or "\n").encode()) for line in others)
    return Footer(stop - len(text) + rows[0][0], len(rows), comments, len(others) - comments)


def first_row_start(text: bytes, shape: Shape) -> int:
    """This is a guess, which the split that ends at the footer checks."""
    (buffer := Buffer()).extend(text)
    scanner = Scanner(ByteReader("", buffer, 0, len(text)), shape, [], len(text))
    scanner.guess_row_start()
    return scanner.position if scanner.position >= 0 else len(text)
