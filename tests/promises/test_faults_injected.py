"""The first, second, ... call of each kind fails or meets a signal, until the sort passes. See failing.c."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import faulting
import pytest
from faulting import EARLIER, KINDS, PLAN, as_text, make_rows, read_folder, staging

IN_MEMORY = ["sorted", "groupby", "shuffle"]
MESSAGES = {
    "spill": "SpillFileFailure: [Errno 28] cannot write a spill file in tmp: No space left on device",
    "output": "OSError: [Errno 28] cannot write output in {here}: No space left on device",
    "map": "SpillFileFailure: [Errno 12] cannot map a spill file in tmp: Cannot allocate memory",
    "allocate": "MemoryError",
    "thread": "MemoryError: the system refused another thread",
    **dict.fromkeys(
        ["mkdir", "sync", "rename", "rename without exchange"],
        "OSError: [Errno 28] cannot create out: No space left on device",
    ),
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("failing") / "failing.so"
    source = Path(faulting.__file__).with_name("failing.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", path, source, "-ldl"], check=True)
    return path


@pytest.fixture
def environment(library, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    faulting.set_up(make_rows())
    Path("plan").write_bytes(bytes(PLAN.size))
    return os.environ | {
        "LD_PRELOAD": f"{library} {os.environ.get('LD_PRELOAD', '')}",
        "ASAN_OPTIONS": f"{os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0",
        "FAULT_PLAN": str(tmp_path / "plan"),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONMALLOC": "pymalloc",  # plain malloc is reached by tail calls, so Python's would pass for mrcore's
    }


def errors_of(environment, front_end, *fault):
    # Set FAULT_EVERY_UP_TO=1000000 to leave out no call. Each try of the Python job starts two interpreters.
    variables = {"FAULT_EVERY_UP_TO": "1" if front_end == "python" else "8"} | environment
    command = [sys.executable, faulting.__file__, front_end, *fault]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=1200, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("front_end", "kind"),
    [
        *((front_end, kind) for front_end in [*IN_MEMORY, "chain", "python"] for kind in ["spill", "map", "allocate"]),
        *(("native", kind) for kind in MESSAGES),
        ("sorted", "thread"),
    ],
)
def test_each_failure_is_one_clear_error(front_end, kind, environment):
    errors = errors_of(environment, front_end, kind)
    assert errors
    assert [error for error in errors if not error.startswith(MESSAGES[kind].format(here=os.getcwd()))] == []


@pytest.mark.parametrize(
    ("front_end", "kind"),
    [
        *((front_end, kind) for front_end in [*IN_MEMORY, "native"] for kind in ["spill", "map"]),
        *(("native", kind) for kind in ["output", "thread", "mkdir", "sync", "rename", "rename without exchange"]),
        ("python", "map"),
    ],
)
def test_the_interpreter_sorts_again_after_ctrl_c(front_end, kind, environment):
    assert set(errors_of(environment, front_end, kind, "SIGINT")) == {"KeyboardInterrupt: "}


def run_command(environment, job, kind, number=0):
    """With a fault at the first call of a kind."""

    def plan():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        Path("plan").write_bytes(PLAN.pack(KINDS.index(kind), 1, number, os.getpid(), False))

    command = [sys.executable, "-m", "mrcore", "run", f"jobs.py:{job}", "in", "-o", "out", "--overwrite"]
    command += ["--memory", "256K", "--threads", "2", "--tmp", "tmp"]
    # Workers inherit standard error, so this also waits for them.
    return subprocess.run(command, env=environment, preexec_fn=plan, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize(
    ("job", "kind"), [("native", "spill"), ("native", "map"), ("python", "output"), ("native", "sync")]
)
def test_a_signal_in_each_phase_ends_the_command_quietly(job, kind, number, environment):
    done = run_command(environment, job, kind, number)
    assert (done.returncode, done.stderr) == (-number, "")
    assert read_folder("out") == EARLIER and not os.listdir("tmp")
    if number == signal.SIGKILL:
        assert staging()
        assert run_command(environment, "native", "none").returncode == 0
        assert Path("out/part-r-00000").read_text() == as_text(sorted(make_rows()))
    assert not staging()


@pytest.mark.parametrize(
    ("job", "kind", "line"),
    [
        ("python", "spill", "cannot write a spill file in tmp: No space left on device"),
        ("native", "output", "cannot write output in {here}: No space left on device"),
        ("native", "thread", "the system refused another thread; fewer threads or a lower budget may fit"),
    ],
)
def test_the_command_says_it_in_one_line(job, kind, line, environment):
    done = run_command(environment, job, kind)
    assert (done.returncode, done.stderr) == (1, f"mrcore: {line.format(here=os.getcwd())}\n")
    assert read_folder("out") == EARLIER and not staging()
