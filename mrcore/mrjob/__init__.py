"""Unchanged mrjob jobs on mrcore's engine. Needs the extra: pip install 'mrcore[mrjob]'."""

import os
from typing import Any

__all__ = ["make_runner"]


def make_runner(
    job: Any,
    *,
    memory: int | str | None = None,
    tmp: str | os.PathLike[str] | None = None,
    compress_spills: bool = False,
) -> Any:
    """Use this in place of `job.make_runner()`. It returns a runner with all the methods of mrjob's local one.

        job = MRWordCount(["books/", "--num-cores", "4"])
        with mrcore.mrjob.make_runner(job, memory="256M") as runner:
            runner.run()
            counts = dict(job.parse_output(runner.cat_output()))

    `memory` is the budget for sorting, by default a quarter of the machine's. Spills go to the folder `tmp`, by default
    mrjob's `local_tmp_dir` or TMPDIR, and `compress_spills` makes them smaller. All else comes from the job's
    arguments and mrjob.conf.
    """
    from mrcore.mrjob._runner import Settings, runner_class

    job._runner_class = lambda: runner_class(job, Settings(memory, tmp, compress_spills))
    try:
        return job.make_runner()
    finally:
        del job._runner_class
