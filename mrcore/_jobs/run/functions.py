"""What surrounds users' Python functions: set-up and tear-down, and counters."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

_counts: Counter[str] = Counter()


def increment(counter: str, amount: int = 1) -> None:
    """Add to a counter from a job's `map`, `combine` or `reduce` function. Totals are in `Result.user_counters`."""
    _counts[counter] += amount


def take_counts() -> dict[str, int]:
    counts = dict(_counts)
    _counts.clear()
    return counts


class Lifecycle:
    """Calls each function's `setup()` before a worker first uses it, and its `teardown()` after the last use."""

    def __init__(self, functions: Sequence[Callable[..., Any] | None]) -> None:
        self._functions = list({id(function): function for function in functions if function}.values())
        self._is_set_up = False

    def set_up(self) -> None:
        if not self._is_set_up:
            self._is_set_up = True
            self._call("setup")

    def tear_down(self) -> None:
        self._call("teardown")

    def _call(self, name: str) -> None:
        for function in self._functions:
            try:
                getattr(function, name, lambda: None)()
            except Exception as error:
                error.add_note(f"raised by {name}()")
                raise
