"""Dividing a window's large group. A first pass sums up each piece, so that the next can start where it ends."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import islice

from mrcore._engine.external_sort import Range
from mrcore._jobs.plan.reducers.pieces import LargeGroup, Piece
from mrcore._jobs.plan.reducers.slots import Carry, Slots
from mrcore._native.base.memory import Buffer
from mrcore._native.rows.held_rows import Storage
from mrcore._native.rows.row_layout import Layout
from mrcore._native.rows.window_columns import WindowColumns
from mrcore._native.rows.window_survey import WindowSurvey
from mrcore._native.sort.merge import MAX_FAN_IN, Merge
from mrcore._tuples import NamedTuple
from mrcore._workers.pool import Items

Parts = Sequence[WindowColumns]

MOST_EDGES = 4  # A piece borrows rows from no more than this many others on each side.


class Edge(NamedTuple):
    """A copy of a piece's first or last records."""

    records: Buffer
    rows: int
    is_enough: bool  # The window reaches no farther from the neighbouring piece.


class Summary(NamedTuple):
    rows: int
    head: Edge
    tail: Edge
    parts: Sequence[bytes]  # Each frame and each session has its own.

    @property
    def size(self) -> int:
        return len(self.head.records) + len(self.tail.records) + sum(map(len, self.parts))


def pieces_of_window(group: LargeGroup, slots: Slots, layout: Layout) -> Iterator[Piece]:
    summaries = summaries_of(group, slots, layout)
    befores = [edges(summaries[at].tail for at in reversed(range(place))) for place in range(len(summaries))]
    afters = [edges(one.head for one in summaries[place + 1 : place + MOST_EDGES + 2]) for place in range(len(befores))]
    most = min(MOST_EDGES, (MAX_FAN_IN - len(group.whole.slices)) // 2)
    if not summaries or max(map(len, [*befores, *afters])) > most:
        yield Piece.of(group.whole, 1)
        return
    earlier, whole, rows_before = unread_parts(slots), unread_parts(slots), 0
    for summary in summaries:
        take_in(whole, summary)
    for piece, summary, before, after in zip(group.pieces, summaries, befores, afters, strict=True):
        start = sum(edge.rows for edge in before)
        resume(so_far := unread_parts(slots), earlier, earlier, 0)
        carry = Carry(
            partial(resume, earlier=so_far, whole=whole, row=start), rows_before - start, start, start + summary.rows
        )
        borrowed = start + sum(edge.rows for edge in after)
        yield Piece(piece, piece.slices, partial(opened, piece, before[::-1], after), [borrowed], carry)
        take_in(earlier, summary)
        rows_before += summary.rows


def unread_parts(slots: Slots) -> list[WindowColumns]:
    """Makes parts that hold no rows, and so need no storage."""
    return slots.parts(Storage(0, None))


def take_in(parts: Parts, summary: Summary) -> None:
    for part, own in zip(parts, summary.parts, strict=True):
        part.take_in(own, summary.rows)


def resume(parts: Parts, earlier: Parts, whole: Parts, row: int) -> None:
    for part, one, other in zip(parts, earlier, whole, strict=True):
        part.resume(one, other, row)


def summaries_of(group: LargeGroup, slots: Slots, layout: Layout) -> list[Summary]:
    """Returns none if the window reaches so far that they would take too much memory."""
    room = group.budget.window_summaries

    def summarize(records: Merge) -> Items:
        survey = WindowSurvey(records, layout, parts := unread_parts(slots), *slots.reach, room // group.budget.workers)
        while survey.step():
            yield 0
        head, tail = (Edge(*edge) for edge in survey.edges())
        yield None if survey.is_full else Summary(records.records, head, tail, [part.summary() for part in parts])

    summaries, size = [], 0
    with closing(group.each(summarize)) as items:
        for summary in items:
            if summary is None or (size := size + summary.size) > room:
                return []
            summaries.append(summary)
    return summaries


def edges(nearest_first: Iterable[Edge]) -> list[Edge]:
    """Lists those that a piece reaches, or one more than MOST_EDGES."""
    reached = []
    for edge in islice(nearest_first, MOST_EDGES + 1):
        reached.append(edge)
        if edge.is_enough:
            break
    return reached


def opened(piece: Range, before: Sequence[Edge], after: Sequence[Edge]) -> list[Merge]:
    return [piece.open([edge.records for edge in before], [edge.records for edge in after])]
