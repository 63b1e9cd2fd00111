"""What the fault tests share: a spilling sort through each front end, and a look at what it leaves behind.

As a program it runs under failing.c, and fails each call of one kind in turn: `faulting.py FRONT_END KIND [SIGNAL]`.
"""

import contextlib
import gc
import json
import mmap
import os
import random
import shutil
import signal
import struct
import sys
import threading
import time
from pathlib import Path

import mrcore
from mrcore import Shuffle

KINDS = ["none", "spill", "output", "map", "allocate", "thread", "mkdir", "sync", "rename"]  # as in failing.c
PLAN = struct.Struct("5i")
RESOURCES = {"memory": "256K", "threads": 2, "tmp": "tmp"}
JOBS_FILE = """
from mrcore import Job, Tsv

common = dict(input=Tsv(columns=["key", "value"]), group_by="key")
native = Job(**common)
python = Job(**common, map=lambda row: [row], columns=["key", "value"], reduce=lambda key, rows: rows)
chain = native.then(Job(group_by="key"))
"""
JOBS = {}
exec(JOBS_FILE, JOBS)
EARLIER = {"_SUCCESS": "", "part-r-00000": "earlier\toutput\n"}


def make_rows(number=6000, seed=0):
    """Of one width, so that runs are too, and one can be mistaken for another."""
    chance = random.Random(seed)
    return [(f"{chance.randrange(number // 3):08}", f"{place:090}") for place in range(number)]


def as_text(rows):
    return "".join(f"{key}\t{value}\n" for key, value in rows)


def set_up(rows):
    """Fills the working folder."""
    Path("tmp").mkdir()
    Path("in").write_text(as_text(rows))
    Path("jobs.py").write_text(JOBS_FILE)
    write_folder("out", EARLIER)


def write_folder(path, files):
    os.makedirs(path, exist_ok=True)
    for name, text in files.items():
        Path(path, name).write_text(text)


def read_folder(path):
    return {file.name: file.read_text() for file in Path(path).iterdir() if file.name != ".columns.json"}


def sort_with(front_end, rows, output="out", **changes):
    """The rows by key. A job reads them from the file `in`."""
    resources = RESOURCES | changes
    if front_end == "sorted":
        return list(mrcore.sorted(rows, key=lambda row: row[0], **resources))
    if front_end == "groupby":
        return [row for _, group in mrcore.groupby(rows, key=lambda row: row[0], **resources) for row in group]
    if front_end == "shuffle":
        with Shuffle(3, total_order=True, **resources) as shuffle:
            shuffle.extend(rows)
            return [pair for number in range(3) for pair in shuffle.partition(number)]
    result = JOBS[front_end].run("in", output, overwrite=True, reducers=2, total_order=True, **resources)
    return [tuple(line.split("\t")) for path in result.paths for line in Path(path).read_text().splitlines()]


def open_spills(process="self"):
    """Paths through which a process's nameless files in `tmp` can be opened."""
    found = []
    for link in Path(f"/proc/{process}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found += [link] * os.readlink(link).startswith(os.path.abspath("tmp") + "/")
    return found


def staging():
    return sorted(path.name for path in Path().glob("*out.*"))


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def assert_nothing_is_left():
    gc.collect()
    assert not staging() and not os.listdir("tmp")
    assert not open_spills() and os.path.abspath("tmp") + "/" not in Path("/proc/self/maps").read_text()
    eventually(lambda: threading.active_count() == 1)
    with contextlib.suppress(ChildProcessError):
        raise AssertionError(f"a worker is left: {os.waitpid(-1, os.WNOHANG)}")


def noting_lost_interrupts():
    """Python drops a Ctrl-C that comes in a weak reference's callback, and `threading` has one for each thread."""
    lost = []

    def hook(unraisable):
        if unraisable.exc_type is KeyboardInterrupt and getattr(unraisable.object, "__module__", "") == "_weakrefset":
            lost.append(unraisable.exc_type)
        else:
            sys.__unraisablehook__(unraisable)

    sys.unraisablehook = hook
    return lost


def fail_each_call(front_end, kind, signal_name=None):
    """Prints the errors. Past `$FAULT_EVERY_UP_TO` calls it takes longer and longer steps."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    number = signal.Signals[signal_name] if signal_name else 0
    kind, _, without = kind.partition(" without ")
    rows, errors, nth, lost = make_rows(), [], 0, noting_lost_interrupts()
    expected = sorted(rows, key=lambda row: row[0])
    with open(os.environ["FAULT_PLAN"], "r+b") as file, mmap.mmap(file.fileno(), 0) as plan:
        while True:
            nth += 1 + nth // int(os.environ["FAULT_EVERY_UP_TO"])
            shutil.rmtree("out")
            write_folder("out", EARLIER)
            PLAN.pack_into(plan, 0, KINDS.index(kind), nth, number, os.getpid(), bool(without))
            try:
                result = sort_with(front_end, rows)
            except (OSError, MemoryError, KeyboardInterrupt, mrcore.Error) as error:
                result = None
                errors.append(f"{type(error).__name__}: {error}")
            was_reached = PLAN.unpack(plan)[1] <= 0
            plan[:] = bytes(PLAN.size)
            assert result == (None if was_reached and not lost else expected), (nth, errors[-1:])
            lost.clear()
            assert_nothing_is_left()
            if not was_reached:
                return print(json.dumps(errors))
            if (left := read_folder("out")) != EARLIER:  # a signal may come once the output is in place
                assert number and "".join(map(left.get, sorted(left))) == as_text(expected), nth


if __name__ == "__main__":
    fail_each_call(*sys.argv[1:])
