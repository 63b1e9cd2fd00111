"""Calling a function that takes frames."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

from mrcore._engine.budget import MIB, Budget
from mrcore._formats.batches.frame_making import FrameMaker
from mrcore._formats.batches.returned_frames import ReturnedFrames, is_frame
from mrcore._jobs.plan.frames import Frames
from mrcore._jobs.plan.stage import Intake
from mrcore._native.columns.group_batches import GroupBatcher
from mrcore._native.rows.py_results import results_of
from mrcore._native.sort.merge import Merge
from mrcore.errors import InputError, abridged

BATCH = MIB  # Small groups are cut from a batch of this size, which repays making its frame and stays in cache.
CHUNK = 4 * MIB  # A large group, or the input of a `map`, comes in frames of this size, whatever the budget.

Piece = tuple[bytes, Any, Any]  # It has a group's key as bytes and as a value, and some or all of its rows.


class GroupFrames:
    """Makes the frames of one input."""

    def __init__(self, function: Frames, intake: Intake, label_size: int, largest: int) -> None:
        self.maker = FrameMaker(function.kind, intake.columns, intake.findings)
        self._layout, self._key_kind = intake.layout(label_size), None if intake.step.has_scalar_key else tuple
        self._is_whole, self._largest = not (function.chunked or function.is_map), largest

    def pieces(self, merge: Merge) -> Iterator[Piece]:
        maker = self.maker
        batcher = GroupBatcher(merge, self._layout, maker.transposer, self._key_kind, maker.row_weight)
        while groups := batcher.fill(BATCH, self._largest if self._is_whole else CHUNK):
            if batcher.is_cut and self._is_whole:
                raise InputError(
                    f"the group {abridged(groups[-1][1])} is larger than the {self._largest // MIB} MiB that a frame "
                    "may take; take it in pieces with frames(..., chunked=True), or raise `memory` or lower `threads`"
                )
            cut, start = maker.take(), 0
            for key_bytes, key, stop in groups:
                yield key_bytes, key, cut(start, stop)
                start = stop


class FrameCalls:
    """Serves one worker, task after task."""

    def __init__(self, function: Frames, inputs: Sequence[Intake], label_size: int, budget: Budget) -> None:
        self._function = function
        self._inputs = [GroupFrames(function, one, label_size, budget.largest_frame // len(inputs)) for one in inputs]
        self.returned = ReturnedFrames()

    def results(self, merge: Merge) -> Iterator[Any]:
        """Yields rows, and the frames that were returned as SourceRows."""
        function, is_map = self._function.function, self._function.is_map
        for key, frame in self._arguments(merge):
            try:
                returned = function(frame) if is_map else function(key, frame)
                for result in (returned,) if type(returned) is tuple or is_frame(returned) else results_of(returned):
                    yield from self.returned.take(result)
            except Exception as error:
                error.add_note("raised by map" if is_map else f"raised by reduce on the key {abridged(key)}")
                raise
        yield from self.returned.rest()

    def _arguments(self, merge: Merge) -> Iterator[tuple[Any, Any]]:
        pieces = self._inputs[0].pieces(merge)
        if not self._function.chunked:
            return map(itemgetter(1, 2), pieces)
        return (in_pieces(next(some), some) for _, some in groupby(pieces, itemgetter(0)))


def in_pieces(first: Piece, rest: Iterator[Piece]) -> tuple[Any, Iterator[Any]]:
    return first[1], map(itemgetter(2), chain([first], rest))
