"""One streaming step. It has the tasks that mrjob's local runner would make, and each gets the same input."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Generator, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from mrjob.parse import parse_mr_job_stderr
from mrjob.runner import _fix_env
from mrjob.step import StepFailedException

from mrcore._engine.merging import merge_workers, narrow
from mrcore._engine.ranges import Range, whole
from mrcore._engine.store import Store
from mrcore._io.files import InputFile
from mrcore._native.keys.partitioning import Partitioner
from mrcore._piped.reports import LONGEST_LINE, TAIL_SIZE, last_lines
from mrcore._piped.runner import run_phase
from mrcore._piped.shuffle import Collected, Filter, KeyCut, LineShuffle, Producer, Steps, copy
from mrcore._piped.splits import LineSplit, as_files, is_splittable, line_after, new_file
from mrcore._workers.children import Command, Start, Take, converse, execute
from mrcore._workers.crew import Lane
from mrcore._workers.processes import describe_exit
from mrcore.mrjob._forks import interpreter

log = logging.getLogger("mrjob.mrcore")  # so that mrjob's --quiet and --verbose apply


class MapTask(NamedTuple):
    number: int
    split: LineSplit


class StepRun:
    def __init__(self, runner: Any, step_num: int, store: Store) -> None:
        self._runner, self._step_num, self._store = runner, step_num, store
        self._step = runner._get_step(step_num)
        self._has_manifest = step_num == 0 and runner._uses_input_manifest()
        self._shuffle = LineShuffle(store, Partitioner(1))
        self._cut = KeyCut(b"\t", 0 if runner._sort_values else 1, kept=True)
        self._lock = threading.Lock()  # for the runner, which was not written for threads

    def run(self, inputs: list[str]) -> None:
        budget = self._store.budget
        splits = self._splits(as_files(inputs, self._runner._step_dir(self._step_num)))
        maps = map(MapTask._make, enumerate(splits))
        if "reducer" not in self._step:
            run_phase(budget, self._map_only, maps)
            return
        mapped = run_phase(budget, self._map, maps)
        part_size = sum(output.size for output in mapped) // (2 * self._runner._num_reducers(self._step_num))
        runs = [run for output in mapped for run in output.runs]
        del mapped
        runs = narrow(runs, self._store)
        cuts = self._shuffle.reader(whole(runs, budget), b"").cuts(max(part_size, 1))
        run_phase(budget, self._reduce, self._shuffle.parts(runs, cuts), merge_workers(runs, budget))

    def _splits(self, paths: list[str]) -> Iterator[LineSplit]:
        size = 1 if self._has_manifest else max(self._runner._pick_mapper_split_size(paths, self._step_num), 1)
        for path in paths:
            file, start = InputFile(path, os.path.getsize(path)), 0
            while is_splittable(path) and (stop := line_after(file, start + size - 1, b"\n")) < file.size:
                yield LineSplit(path, start, stop)
                start = stop
            yield LineSplit(path, start, file.size)

    def _map_only(self, task: MapTask, lane: Lane) -> Steps:
        source = yield from self._map_side(task, lane)
        yield from self._write_part(task.number, source)

    def _map(self, task: MapTask, lane: Lane) -> Generator[int, None, Collected]:
        source = yield from self._map_side(task, lane)
        return (yield from self._shuffle.collect(source, self._cut, lane))

    def _map_side(self, task: MapTask, lane: Lane) -> Generator[int, None, Producer]:
        """The last of the task's mapper and combiner, not yet run."""
        offset = [b"%d\t" % task.split.start] if self._has_manifest else []
        mapper = partial(self._stage("mapper", *task), chain(offset, task.split.pieces()))
        if "combiner" not in self._step:
            return mapper
        mapped = yield from self._shuffle.collect(mapper, self._cut, lane)
        return self._shuffle.through(self._stage("combiner", *task), mapped.runs, b"", lane)

    def _reduce(self, records: Range, lane: Lane) -> Steps:
        reducer = partial(self._stage("reducer", records.partition), self._shuffle.lines(records, b""))
        return self._write_part(records.partition, reducer)

    def _write_part(self, number: int, source: Producer) -> Steps:
        with new_file(os.path.join(self._runner._output_dir_for_step(self._step_num), f"part-{number:05}")) as write:
            yield from source(write)

    def _stage(self, role: str, number: int, split: LineSplit | None = None) -> Filter:
        return partial(self._run_task, role, number, split) if role in self._step else copy

    def _run_task(self, role: str, number: int, split: LineSplit | None, pieces: Iterator[bytes], take: Take) -> Steps:
        with self._lock:
            command, start = self._command(role, number, split)
        log_path = self._runner._task_stderr_path(role, self._step_num, number)
        name = f"{role} {number}{f', reading {split},' if split else ''}"
        with new_file(log_path) as write_log:
            try:
                outcome = yield from converse(command, pieces, take, write_log, start)
            except OSError as error:
                if error.filename != command.arguments[0]:
                    raise
                raise self._failure(f"{name} cannot start {error.filename}: {error.strerror}") from None
        tail = yield from self._read_log(log_path)
        if outcome.status:
            if tail:
                log.error("Probable cause of failure:\n\n%s\n\n(from %s)\n", tail, log_path)
            cause = f": {tail.splitlines()[-1][:200]}" if tail else ""
            ending = "returned non-zero" if outcome.status > 0 else "died of"  # the first is what mrjob says
            raise self._failure(f"{name} {ending} {describe_exit(outcome.status)}{cause}")

    def _read_log(self, path: str) -> Generator[int, None, str]:
        """Adds up its counters, and returns the end of the rest."""
        tail = b""
        with open(path, "rb") as file:
            while lines := list(islice(iter(partial(file.readline, LONGEST_LINE), b""), 100)):
                with self._lock:
                    parse_mr_job_stderr(lines, self._runner._counters[self._step_num])
                tail = b"".join([tail, *(line for line in lines if not line.startswith(b"reporter:"))])[-TAIL_SIZE:]
                yield 0
        return last_lines(tail)

    def _command(self, role: str, number: int, split: LineSplit | None) -> tuple[Command, Start]:
        runner = self._runner
        place = split and {"file": split.path, "start": split.start, "length": split.stop - split.start}
        arguments = runner._substep_args(self._step_num, role)
        folder = os.path.abspath(runner._setup_working_dir(role, self._step_num, number))
        command = Command(arguments, folder, _fix_env(runner._env_for_task(role, self._step_num, number, place)))
        ours = interpreter("run")
        if arguments[: len(ours)] == ours and runner.server.suits(command):
            return command._replace(arguments=arguments[len(ours) :]), runner.server.start
        return command, execute

    def _failure(self, reason: str) -> Exception:
        failure: Exception = StepFailedException(reason, self._step_num, self._runner._num_steps())
        return failure
