"""mrjob's local runner, with its streaming steps run on our engine."""

import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from mrcore._engine.budget import Budget
from mrcore._engine.external_sort import ExternalSort
from mrcore._io.hidden import SUCCESS
from mrcore._io.permissions import set_mode
from mrcore._io.staging import PRIVATE, check_target, staged_folder
from mrcore._io.urls import local_path
from mrcore._native.values.pickling import dump_with_code
from mrcore._tuples import NamedTuple
from mrcore._workers.children import sentry
from mrcore.errors import JobError
from mrcore.mrjob._forks import ForkServer, interpreter

try:
    from mrjob.job import MRJob as MRJob
    from mrjob.local import LocalMRJobRunner
    from mrjob.step import StepFailedException
except ModuleNotFoundError as error:
    raise JobError(f"running mrjob jobs needs the module {error.name}: pip install 'mrcore[mrjob]'") from None

from mrcore.mrjob._step import StepRun


class Settings(NamedTuple):
    memory: int | str | None
    tmp: str | os.PathLike[str] | None
    compress_spills: bool
    server: ForkServer | None = None  # This is set if a server was started early.
    is_script: bool = False  # This is set if running the job's file as __main__ runs the job.


def runner_class(job: Any, settings: Settings) -> type:
    if job.options.runner not in (None, "inline", "local"):
        raise JobError(f"-r {job.options.runner} is not supported: mrcore stands in for -r local and -r inline")
    # The inline runner calls the class, so its file need not run it. The local one runs the file.
    runs_file = settings.is_script if type(job).__module__ == "__main__" else job.options.runner == "local"
    return type("MrcoreRunner", (Runner,), {"settings": settings, "job_class": None if runs_file else type(job)})


class Runner(LocalMRJobRunner):  # type: ignore[misc]
    settings: Settings
    job_class: type | None

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if self._opts["sort_bin"]:
            raise JobError("--sort-bin is not supported: mrcore does the sorting")
        self._budget = Budget(self.settings.memory, self._opts["num_cores"] or None)
        self._has_own_python = bool(self._opts["python_bin"] or self._opts["task_python_bin"])
        self._staging: dict[int, str] = {}

    def run(self) -> None:
        if self._ran_job:  # Its folder may hold the output, so it must not be tidied.
            raise ValueError("the job has already run")
        with self._tidying(), ExitStack() as stack:
            self.server = self.settings.server or stack.enter_context(ForkServer())
            super().run()

    @contextmanager
    def _tidying(self) -> Iterator[None]:
        """Removes the job's temporary folder if the block is interrupted or this process is killed.

        If the job ends or a task fails, the folder is left to mrjob, whose options say what becomes of it.
        """
        with sentry('read line || rm -rf -- "$1"', os.path.abspath(self._get_local_tmp_dir())) as remover:
            assert remover.stdin
            try:
                yield
            except StepFailedException:
                remover.stdin.write(b"\n")
                raise
            except BaseException:
                self._local_tmp_dir = None
                raise
            remover.stdin.write(b"\n")

    def _run(self) -> None:
        if self._output_dir and self._get_steps()[-1]["type"] == "streaming":
            output = local_path(self._output_dir)
            check_target(output, os.path.realpath(output), True, self._input_paths_for_step(0))
        try:
            pickled_class = self.job_class and dump_with_code(self.job_class)
        except (pickle.PicklingError, TypeError) as error:
            raise JobError(f"the job's class cannot be sent to its tasks ({error}); move it to a module") from error
        with open(self._description_path(), "wb") as file:
            pickle.dump((list(map(os.path.abspath, sys.path)), pickled_class), file)
        self.server.wait_until_ready()
        super()._run()

    def _run_streaming_step(self, step: dict[str, Any], step_num: int) -> None:
        self._create_dist_cache_dir(step_num)
        inputs = self._input_paths_for_step(step_num)
        try:
            with (
                ExternalSort(
                    self._budget, self.settings.tmp or self._opts["local_tmp_dir"], self.settings.compress_spills
                ) as sort,
                staged_folder(local_path(self._output_dir_for_step(step_num)), True, inputs) as staging,
            ):
                self._staging[step_num] = staging.path
                StepRun(self, step_num, sort).run_on(inputs)
        finally:
            self._staging.clear()
            self._log_counters(step_num)

    def _input_paths_for_step(self, step_num: int) -> list[str]:
        """Returns the step's inputs, without any _SUCCESS that has text in it, which is no data.

        An empty _SUCCESS stays, so that the step has the tasks that mrjob would give it.
        """
        paths = super()._input_paths_for_step(step_num)
        return [path for path in paths if os.path.basename(path) != SUCCESS or not os.path.getsize(path)]

    def _output_dir_for_step(self, step_num: int) -> str:
        return self._staging.get(step_num) or str(super()._output_dir_for_step(step_num))

    def _get_local_tmp_dir(self) -> str:
        """Returns the temporary folder, made private since it holds standard input, shipped files and steps' output."""
        is_new = not self._local_tmp_dir
        folder: str = super()._get_local_tmp_dir()
        if is_new:
            set_mode(folder, PRIVATE)
        return folder

    def _description_path(self) -> str:
        return os.path.abspath(os.path.join(self._get_local_tmp_dir(), "job.pickle"))

    def _task_python_bin(self) -> list[str]:
        if self._has_own_python or self._has_spark_steps():
            return list(super()._task_python_bin())
        return [*interpreter("run"), self._description_path()]

    def _bootstrap_mrjob(self) -> bool:
        """Tells whether mrjob is sent to the tasks. Our own interpreter has it already, and needs no copy."""
        asked = self._opts["bootstrap_mrjob"]
        if asked is not None:
            return bool(asked)
        return bool(self._has_own_python or self._has_spark_steps())
