"""The jobs of a chain, as they were declared."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from mrcore._expressions.syntax import Expression, columns_in
from mrcore._formats.base import Format
from mrcore._formats.columns import Column, Name
from mrcore._jobs.plan.reducers.base import Reducer
from mrcore._jobs.plan.reducers.rows import PassThrough
from mrcore._scans.sources import Request
from mrcore._tuples import NamedTuple
from mrcore.errors import JobError


class Step(NamedTuple):
    formats: Sequence[Format] = ()
    map: Any = None
    columns: Mapping[Name, Column | None] = {}
    where: Expression | None = None
    reducer: Reducer = PassThrough()
    select: Sequence[Name] | None = None

    @property
    def request(self) -> Request:
        """With a `map`, the columns and the expressions are of what that yields, and not of the input."""
        if self.map:
            return Request(self.formats, {}, (), True)
        conditions = [] if self.where is None else [self.where]
        return Request(self.formats, self.columns, columns_in([*self.reducer.expressions(), *conditions]), False)


class Deferred(NamedTuple):
    """A job that is built from its input's column names."""

    formats: Sequence[Format]
    build: Callable[[list[Name]], Step]

    @property
    def request(self) -> Request:
        return Step(self.formats).request


class Joined(NamedTuple):
    """A join or a cogroup, whose reducer takes its keys and values from the last job of each side."""

    sides: tuple[Steps, ...]
    reducer: Reducer


Steps = tuple[Step | Deferred | Joined, ...]  # Only the first may be Joined.


def all_steps(steps: Steps) -> Iterator[Step | Deferred | Joined]:
    for step in steps:
        for side in step.sides if isinstance(step, Joined) else ():
            yield from all_steps(side)
        yield step


def check_side(step: Step | Joined, joining: Reducer) -> None:
    side = step.reducer.sides[0]
    verb = "cogroup" if joining.functions else joining.title.split()[-1]
    is_asof = getattr(joining, "how", "") == "asof"
    if not isinstance(step.reducer, PassThrough):
        raise JobError(f"a side of a {verb} has no `reduce` or `window`; chain a job with a `group_by` after this one")
    if not step.reducer.sides[0].group_by and not is_asof:
        raise JobError(f"each side of a {verb} needs a `group_by`, which is its key")
    if any(key._has_nulls_last for key in [*side.group_by, *(side.order_by if is_asof else ())]):
        raise JobError(f"the keys of a {verb} take no nulls_last(); to sort its rows, chain another job")
    if is_asof and not step.reducer.sides[0].order_by:
        raise JobError("each side of an as-of join needs an `order_by`, such as its time")
