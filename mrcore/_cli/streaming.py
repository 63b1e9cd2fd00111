"""mrcore streaming: Hadoop Streaming's command line."""

import os
import sys

from mrcore._cli.main import describe
from mrcore._engine.budget import Budget
from mrcore._engine.external_sort import ExternalSort
from mrcore._io.staging import check_target
from mrcore._io.url_staging import check_url
from mrcore._io.urls import is_url
from mrcore._streaming.arguments import USAGE, Arguments
from mrcore._streaming.inputs import find_inputs
from mrcore._streaming.job import run_job
from mrcore._streaming.plan import StreamingPlan
from mrcore._streaming.programs import TaskFailed
from mrcore.errors import InputError, JobError, OutputError, abridged

NOT_LAUNCHED = 5  # Hadoop's exit status for missing input, or output that exists


def main(words: list[str]) -> int:
    arguments = Arguments(words)
    if arguments.has("help", "h", "info"):
        print(USAGE, end="")
        return 0
    plan, overwrite = StreamingPlan(arguments), arguments.has("overwrite")
    threads = arguments.one("threads")
    if threads is not None and not threads.isdecimal():
        raise JobError(f"--threads takes a whole number, not {abridged(threads)}")
    budget = Budget(arguments.one("memory"), None if threads is None else int(threads))
    try:
        paths = find_inputs(plan)
        if is_url(plan.output):
            check_url(plan.output, overwrite, paths)
        else:
            check_target(plan.output, os.path.realpath(plan.output), overwrite, paths)
    except (InputError, OutputError) as error:
        print(f"mrcore: {describe(error)}", file=sys.stderr)
        return NOT_LAUNCHED
    try:
        with ExternalSort(budget, arguments.one("tmp"), arguments.has("compress-spills")) as sort:
            counters = run_job(plan, paths, sort, overwrite, arguments.one("tmp"))
    except TaskFailed as failure:
        if failure.log and not plan.verbose:
            print(failure.log, file=sys.stderr)
        raise
    print(counters, file=sys.stderr)
    return 0
