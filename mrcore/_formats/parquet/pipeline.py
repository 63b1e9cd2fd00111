"""The row blocks and row groups that are being encoded on other threads, while the next are gathered."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

Step = Callable[[], object]


class Waiting:
    """Its steps run in order on the caller's thread. At most `length` of those that await some work are put off."""

    def __init__(self, length: int) -> None:
        self._length, self._steps = length, deque[list[Step]]()

    def add(self, awaiting: Step) -> None:
        self._steps.append([awaiting])
        self.shorten(self._length)

    def then(self, step: Step) -> None:
        """Has a step that awaits nothing follow the others."""
        if self._steps:
            self._steps[-1].append(step)
        else:
            step()

    def shorten(self, length: int) -> None:
        while len(self._steps) > length:
            for step in self._steps.popleft():
                step()


class Pipeline:
    """Several files may share it, so that the end of one is encoded beside the start of the next."""

    def __init__(self, threads: int, groups_behind: int, stack: ExitStack) -> None:
        self._blocks, self.groups = Waiting(2 * threads), Waiting(groups_behind if threads > 1 else 0)
        self._stack, self._executor = stack, None
        if threads > 1:
            from mrcore._workers.executor import Executor

            self._executor = stack.enter_context(Executor(threads))
        self.each: Callable[..., Iterable[Any]] = self._executor.map if self._executor else map

    def add_block(self, task: Callable[[], Any], take: Callable[[Any], object]) -> None:
        """The tasks begin in order, and their results are taken in order. None is cancelled: the next may await it."""
        if self._executor is None:
            take(task())
        else:
            future = self._executor.submit(task)
            self._blocks.add(lambda: take(future.result()))

    def then(self, step: Step) -> None:
        """Has a step follow the latest block, and any row group that ends with it."""
        self._blocks.then(partial(self.groups.then, step))

    def close_after(self, file: ExitStack) -> None:
        """Closes a file once its row groups are written, or once the output has failed."""
        self.then(self._stack.enter_context(file).close)

    def finish(self) -> None:
        self._blocks.shorten(0)
        self.groups.shorten(0)


@contextmanager
def pipeline(threads: int, groups_behind: int) -> Iterator[Pipeline]:
    with ExitStack() as stack:
        yield (steps := Pipeline(threads, groups_behind, stack))
        steps.finish()
