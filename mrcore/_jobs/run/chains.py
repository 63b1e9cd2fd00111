"""A job's steps with their inputs open. A join makes them a tree."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import accumulate, pairwise, zip_longest
from typing import Any

from mrcore._formats.columns import Name
from mrcore._formats.conventions import Conventions
from mrcore._jobs.plan.joins import check_keys
from mrcore._jobs.plan.step import Step
from mrcore._jobs.run.inputs import JobInput, open_job_input
from mrcore.errors import JobError, WrongArgument, abridged


class Chain:
    """Its first step has either `sides` or one input. `inputs` has those of the sides too."""

    def __init__(self, steps: Sequence[Step], given: Any, conventions: Conventions, stack: ExitStack) -> None:
        self.first, *self.later = steps
        sides = zip(self.first.sides, shared_out(given, self.first.sides), strict=True) if self.first.sides else ()
        self.sides: list[Chain] = [Chain(side, own, conventions, stack) for side, own in sides]
        self.inputs: list[JobInput] = [one for side in self.sides for one in side.inputs]
        if not self.sides:
            self.inputs = [open_job_input(self.first, given, conventions, stack)]
        elif not any(side.later for side in self.sides):
            check_keys([one.intake for one in self.inputs])


def shared_out(given: Any, sides: Sequence[Sequence[Step]]) -> Sequence[Any]:
    """A side that starts with a join of its own takes a list, or else as many inputs as it needs."""
    counts = list(map(input_count, sides))
    if not isinstance(given, list | tuple) or len(given) not in (len(sides), sum(counts)):
        shown = f"{len(given)} were given" if isinstance(given, list | tuple) else f"not {abridged(given)}"
        raise WrongArgument(f"this job takes a list with an input for each of its {len(sides)} sides, and {shown}")
    if sum(isinstance(one, str | os.PathLike) and os.fspath(one) == "-" for one in given) > 1:
        raise JobError("standard input can be read only once, so it can be only one side")
    if len(given) == len(sides):
        return given
    parts = [given[start:stop] for start, stop in pairwise([0, *accumulate(counts)])]
    return [part[0] if len(part) == 1 else part for part in parts]


def input_count(steps: Sequence[Step]) -> int:
    return sum(map(input_count, steps[0].sides)) or 1


def with_destinations(steps: Sequence[Step], wanted: Sequence[Name], earlier: int, last: int) -> list[Step]:
    """Tells each step what will become of its rows."""
    return [
        step._replace(
            wanted=tuple(step.returns or (after.declared_input() if after else wanted)) or None,
            destination=earlier if after else last,
            sides=[with_destinations(side, (), earlier, earlier) for side in step.sides],
        )
        for step, after in zip_longest(steps, steps[1:])
    ]
