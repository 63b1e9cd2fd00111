"""Running the tasks of one phase side by side."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import TypeVar

from mrcore._engine.budget import Budget, descriptor_bound
from mrcore._workers.crew import Crew, Items, Lane, Task

Result = TypeVar("Result")


def run_phase(
    budget: Budget, work: Callable[[Task, Lane], Generator[int, None, Result]], tasks: Iterable[Task], most: int = 0
) -> list[Result]:
    """What each task returns, with `most` at a time. The first to fail stops all, even those before it."""
    failures: list[Exception] = []

    def attempt(task: Task, lane: Lane) -> Items:
        with closing(work(task, lane)) as steps:
            try:
                while not failures:
                    yield next(steps)
            except StopIteration as finished:
                yield [finished.value]
                return
            except Exception as error:
                failures.append(error)
        raise failures[0]

    # With its pipes, a task holds about twice the descriptors of other work.
    crew = Crew(budget, min(most or budget.workers, max(1, descriptor_bound() // 2)))
    with closing(crew.run(attempt, tasks)) as results:
        return [result for [result] in results]
