"""`--where` and `--select`, which any job can be given."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from mrcore._expressions.syntax import Expression, col
from mrcore._formats.columns import Name
from mrcore._formats.delimited.formats import Lines
from mrcore._jobs.api.job import Job
from mrcore._jobs.plan.reducers.rows import PassThrough
from mrcore._jobs.plan.steps import Deferred, Joined, Step, Steps
from mrcore._tuples import NamedTuple
from mrcore.errors import JobError, message_of

Parsed = TypeVar("Parsed")


class Shaping(NamedTuple):
    condition: Expression | None = None
    columns: Sequence[Expression | None] = ()  # None stands for all of them.

    @classmethod
    def parse(cls, where: Sequence[str] | None, select: Sequence[str] | None) -> Shaping:
        if not (where or select):
            return cls()
        from mrcore._expressions.parsing import joined, parse_columns, parse_condition

        conditions = [parsed("--where", parse_condition, text) for text in where or ()]
        columns = [column for text in select or () for column in parsed("--select", parse_columns, text)]
        return cls(joined("&", conditions) if conditions else None, columns)

    def applied_to(self, job: Job) -> Job:
        """The condition is for the job's input, or for a join's result. The columns are chosen from the result."""
        steps = job._steps if self.condition is None else filtered(job._steps, self.condition)
        shaped = Job()
        shaped._steps = selected(steps, self.columns) if self.columns else steps
        return shaped


def parsed(flag: str, parse: Callable[[str], Parsed], text: str) -> Parsed:
    try:
        return parse(text)
    except JobError as error:
        raise JobError(f"{flag}: {message_of(error)}") from None


def filtered(steps: Steps, condition: Expression) -> Steps:
    first, *rest = steps
    if isinstance(first, Joined):
        return *steps, Step(where=condition)
    if isinstance(first, Deferred):
        return first._replace(build=lambda names: with_condition(first.build(names), condition)), *rest
    if first.map and not any(isinstance(format, Lines) for format in first.formats):
        return Step(first.formats, where=condition), first._replace(formats=()), *rest
    return with_condition(first, condition), *rest


def with_condition(step: Step, condition: Expression) -> Step:
    if step.map:
        raise JobError("--where cannot stand before this job's map; filter in that function, or in the job's own where")
    return step._replace(where=condition if step.where is None else condition & step.where)


def selected(steps: Steps, columns: Sequence[Expression | None]) -> Steps:
    """A last job that passes whole rows on takes the columns as its values, and so carries no others."""

    def with_all(names: list[Name]) -> Step:
        values = [one for column in columns for one in (map(col, names) if column is None else [column])]
        return Step(reducer=PassThrough().with_values(values))

    *earlier, last = steps
    if len(values := [column for column in columns if column is not None]) < len(columns):
        return *steps, Deferred((), with_all)
    passes_rows = isinstance(last, Step) and type(last.reducer) is PassThrough and last.select is None
    if isinstance(last, Step) and passes_rows and last.reducer.takes_all_columns:
        return *earlier, last._replace(reducer=last.reducer.with_values(values))
    return *steps, with_all([])
