"""Counting the rows before each task, so that a shuffle can go by their numbers however the input is split."""

from __future__ import annotations

from collections.abc import Generator, Iterable
from contextlib import closing
from functools import partial

from mrcore._formats.base import Split
from mrcore._jobs.run.scanning import Numbered
from mrcore._native.keys.py_keys import encode_key
from mrcore._native.rows.shuffling import RowCounter, keys_at
from mrcore._scans.opening import MapTask, WholeFiles
from mrcore._tuples import NamedTuple
from mrcore._workers.pool import Items, Pool
from mrcore.errors import BadRecord


class Count(NamedTuple):
    task: MapTask | WholeFiles
    rows: int = 0
    began: int = 0
    ended: int | None = None  # It is None after a fault, which the task will meet too.


def numbered(tasks: Iterable[MapTask | WholeFiles], pool: Pool, chunk: int) -> Generator[Numbered, None, None]:
    """Counts each task's rows just before it is wanted. The tasks that it yields start on no guess."""
    rows, position = 0, None
    with closing(pool.run(partial(counting, chunk=chunk), tasks)) as counts:
        for count in counts:
            if isinstance(task := count.task, MapTask) and task.split.is_guess and position is not None:
                task = task._replace(split=task.split.starting_at(position))
                count = count if count.began == position else count_of(task, chunk)
            yield Numbered(task, rows)
            rows, position = rows + count.rows, count.ended


def count_of(task: MapTask | WholeFiles, chunk: int) -> Count:
    [count] = (item for item in counting(task, None, chunk) if isinstance(item, Count))
    return count


def counting(task: MapTask | WholeFiles, worker: object, chunk: int) -> Items:
    if isinstance(task, MapTask):
        yield Count(task, *(yield from rows_in(task.split)))
        return
    rows = 0
    with closing(task.tasks(chunk, [])) as tasks:
        for one in tasks:
            rows += (yield from rows_in(one.split))[0]
    yield Count(task, rows)


def rows_in(split: Split) -> Generator[int, None, tuple[int, int, int | None]]:
    """Returns the number of rows, and where they begin and end."""
    began = 0
    try:
        with split.open([]) as source:
            began, counter = split.position(source), RowCounter(source)
            while counter.step():
                yield 0
            return counter.rows, began, split.position(source)
    except BadRecord:
        return 0, began, None


def even_cuts(seed: tuple[int, int], parts: int, rows: int) -> list[bytes]:
    """Returns the keys that cut a shuffle of all of an input's rows into parts that differ by one row at most."""
    ranks = [rank for part in range(1, parts) if (rank := -(-rows * part // parts)) < rows]
    return [*map(encode_key, keys_at(seed, rows, ranks)), *[b"\xff"] * (parts - 1 - len(ranks))]
