"""Text input as Hadoop finds it, splits it and reads it."""

import codecs
import os
import re
from collections.abc import Iterator
from itertools import pairwise

from mrcore._io.files import SEQUENCE_MAGIC, STANDARD_INPUT, InputFile, expand, files_in, is_hidden
from mrcore._io.urls import local_path
from mrcore._piped.splits import LineSplit, is_splittable, line_after
from mrcore._streaming.plan import StreamingPlan
from mrcore.errors import InputError

LINE_END = rb"\r\n?|\n"
SPLIT_SLACK = 1.1  # As in Hadoop, the last split may be this much larger than the rest.


class LineEnds:
    """Turns CRLF and CR into LF, in text that comes piece by piece."""

    def __init__(self) -> None:
        self._after_return = False

    def __call__(self, piece: bytes) -> bytes:
        if not piece:
            return piece
        rest = piece.removeprefix(b"\n") if self._after_return else piece
        self._after_return = piece.endswith(b"\r")
        return rest.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in rest else rest


def find_inputs(plan: StreamingPlan) -> list[str]:
    patterns = [pattern for text in plan.inputs for pattern in separated(text)]
    return [path for pattern in patterns for match in matches(local_path(pattern)) for path in below(match, plan)]


def separated(text: str) -> list[str]:
    """Splits a list of paths at the commas that are not in braces."""
    return [text] if os.path.exists(text) else re.findall(r"(?:\{[^{}]*\}|[^,])+", text) or [text]


def matches(pattern: str) -> list[str]:
    """Returns the paths that a glob matches. Of alternatives such as {this,that}, only one need exist."""
    choice = re.search(r"\{([^{}]*)\}", pattern)
    if not choice or os.path.exists(pattern):
        return expand(pattern)
    found = set()
    for word in choice[1].split(","):
        try:
            found.update(matches(pattern[: choice.start()] + word + pattern[choice.end() :]))
        except InputError:
            continue
    if not found:
        raise InputError(f"{pattern}: no such file or folder")
    return sorted(found)


def below(path: str, plan: StreamingPlan) -> list[str]:
    if not plan.recursive or path == STANDARD_INPUT or not os.path.isdir(path):
        return files_in(path)
    names = [name for name in sorted(os.listdir(path)) if not is_hidden(name)]
    return [file for name in names for file in below(os.path.join(path, name), plan)]


def split_inputs(paths: list[str], plan: StreamingPlan) -> list[LineSplit]:
    """Cuts the files into splits.

    The splits depend only on the files and the properties, so the output does not change with the number of threads.
    """
    files = [InputFile(path, os.path.getsize(path)) for path in paths]
    goal = sum(file.size for file in files) // max(plan.maps, 1)
    size = max(plan.smallest_split, min(goal, plan.largest_split), 1)
    splits = []
    for file in files:
        offsets = range(size, int(file.size - (SPLIT_SLACK - 1) * size), size) if is_splittable(file.path) else []
        starts = [0]
        for offset in offsets:
            if starts[-1] <= offset and (start := line_after(file, offset, LINE_END)) < file.size:
                starts.append(start)
        splits += [LineSplit(file.name, start, stop) for start, stop in pairwise([*starts, file.size])]
    return splits


def text_of(split: LineSplit) -> Iterator[bytes]:
    """Yields the split's text in pieces, with every line ending in LF."""
    line_ends, last, at_start = LineEnds(), b"\n", split.start == 0
    for piece in split.pieces():
        if at_start and piece.startswith(SEQUENCE_MAGIC):
            raise InputError(f"{split.path} is a SequenceFile; turn it into text with mrcore cat")
        if text := line_ends(piece.removeprefix(codecs.BOM_UTF8) if at_start else piece):
            last = text[-1:]
            yield text
        at_start = False
    if last != b"\n":
        yield b"\n"
