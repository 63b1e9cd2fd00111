"""Running one task's program: feeding it, draining it, and making sure that it ends."""

import os
import select
import signal
import subprocess
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from typing import Protocol

from mrcore._tuples import NamedTuple

Take = Callable[[bytes], object]

PIECE = 64 << 10  # This is what a pipe holds.
# A task yields at least this often while its program is silent, so that the job can be stopped promptly.
STOP_CHECK_MILLISECONDS = 100


class Child(Protocol):
    """The part of Popen's interface that a task needs."""

    @property
    def pid(self) -> int: ...

    def poll(self) -> int | None: ...

    def wait(self, timeout: float | None = None) -> int: ...


class Command(NamedTuple):
    arguments: Sequence[str]
    folder: str
    environment: Mapping[str, str]


# A function that starts a command is also given the child's three standard descriptors and its process group.
Start = Callable[[Command, list[int], int], Child]


class Ending(NamedTuple):
    status: int
    offered: int  # This many bytes were taken from the input.
    stopped_reading: bool


def execute(command: Command, descriptors: list[int], group: int) -> Child:
    stdin, stdout, stderr = descriptors
    return subprocess.Popen(
        command.arguments,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        cwd=command.folder,
        env=command.environment,
        process_group=group,
    )


@contextmanager
def sentry(script: str, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    """Yields a shell that runs `script` and leads a new process group.

    The shell's standard input ends when the block does or this process is killed, so the script can clean up after
    either.
    """
    with subprocess.Popen(
        ["/bin/sh", "-c", script, "mrcore", *arguments],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    ) as process:
        yield process


@contextmanager
def running(command: Command, start: Start) -> Iterator[tuple[Child, list[FileIO]]]:
    """Starts a command, and yields the child and our ends of its three pipes.

    Neither the child nor what it starts outlives the block, or our process.
    """
    with ExitStack() as stack:
        group = stack.enter_context(sentry("read line; kill -s KILL 0")).pid
        stack.callback(os.killpg, group, signal.SIGKILL)
        with ExitStack() as until_started:
            ours, theirs = [], []
            for mode in "wrr":
                reader, writer = os.pipe()
                our_end, their_end = (writer, reader) if mode == "w" else (reader, writer)
                until_started.callback(os.close, their_end)
                ours.append(stack.enter_context(FileIO(our_end, mode)))
                theirs.append(their_end)
            child = start(command, theirs, group)
        stack.callback(end, child)
        yield child, ours


def end(child: Child) -> None:
    if child.poll() is None:
        for kill in os.killpg, os.kill:  # Some programs, such as `timeout`, start a group of their own.
            with suppress(ProcessLookupError, PermissionError):
                kill(child.pid, signal.SIGKILL)
        child.wait()


def converse(
    command: Command, pieces: Iterator[bytes], take_output: Take, take_errors: Take, start: Start = execute
) -> Generator[int, None, Ending]:
    """Runs a command on `pieces`, and returns how it ended.

    It serves whichever pipe is ready, so that none can block another. It yields often, as a pool's task must.
    """
    with running(command, start) as (child, (stdin, stdout, stderr)):
        feeder = Feeder(stdin, pieces)
        takers = {stdout.fileno(): take_output, stderr.fileno(): take_errors}
        pipes = select.poll()
        pipes.register(stdin, select.POLLOUT)
        for descriptor in takers:
            pipes.register(descriptor, select.POLLIN)
        while takers or not stdin.closed:
            ready = pipes.poll(STOP_CHECK_MILLISECONDS)
            for descriptor, _ in ready:
                if descriptor not in takers:
                    if not feeder.feed():
                        pipes.unregister(stdin)
                        stdin.close()
                elif piece := os.read(descriptor, PIECE):
                    takers[descriptor](piece)
                else:
                    pipes.unregister(descriptor)
                    del takers[descriptor]
            # What the child left running may hold its pipes open. Only more output is worth waiting for.
            status = None if ready else child.poll()
            if status is not None and (status or stdout.fileno() not in takers) and not pipes.poll(0):
                break
            yield 0
        while child.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                child.wait(STOP_CHECK_MILLISECONDS / 1000)
            yield 0
        return Ending(child.wait(), feeder.offered, not feeder.finished)


class Feeder:
    """A writer of pieces to a child's standard input that never blocks."""

    def __init__(self, pipe: FileIO, pieces: Iterator[bytes]) -> None:
        os.set_blocking(pipe.fileno(), False)
        self._pipe, self._pieces = pipe, pieces
        self._unwritten = memoryview(b"")
        self.offered = 0
        self.finished = False

    def feed(self) -> bool:
        """Writes as much as fits. Returns False once there is no more to write, or nobody to read it."""
        if not self._unwritten:
            if (piece := next(self._pieces, None)) is None:
                self.finished = True
                return False
            self._unwritten = memoryview(piece)
            self.offered += len(piece)
        try:
            self._unwritten = self._unwritten[self._pipe.write(self._unwritten) or 0 :]
        except BrokenPipeError:
            return False
        return True
