import hashlib
import os
import random
import subprocess
import sys
from functools import cache

import pytest
from inputs import GENERATORS

# A child starts with its parent's peak memory, so a small process in between does the measuring.
MEASURE = "import os, sys; _, status, use = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0);"
MEASURE += "print(use.ru_maxrss // 1024, file=sys.stderr); sys.exit(status != 0)"


def pytest_addoption(parser):
    parser.addoption("--rows", type=int, default=400_000, help="in each input; 10000000 is full size")


@pytest.fixture(scope="session")
def rows(request):
    return request.config.getoption("--rows")


@pytest.fixture(scope="session")
def data(tmp_path_factory, rows):
    """The path of a generated input."""
    folder = tmp_path_factory.mktemp("inputs")

    @cache
    def make(name, share=1):
        with (path := folder / f"{name}-{share}").open("w") as file:
            file.writelines(GENERATORS[name](random.Random(1), int(rows * share)))
        return path

    return make


@pytest.fixture(scope="session")
def digests():
    return {}


@pytest.fixture
def race(benchmark, digests, tmp_path, rows):
    """Times a whole process that writes to standard output, which must be what the race's other tools wrote."""

    def run(name, tool, command):
        def once():
            with (tmp_path / "output").open("wb") as output:
                measured = [sys.executable, "-S", "-c", MEASURE, *map(str, command)]
                done = subprocess.run(measured, stdout=output, stderr=subprocess.PIPE, env=environment, check=False)
            assert done.returncode == 0, done.stderr.decode()
            return int(done.stderr.split()[-1])

        environment = os.environ | {"LC_ALL": "C"}
        benchmark.group = name
        benchmark.extra_info = {"tool": tool, "rows": rows, "peak_mib": benchmark.pedantic(once, rounds=3)}
        with (tmp_path / "output").open("rb") as output:
            digest = hashlib.file_digest(output, "sha256").digest()
        (tmp_path / "output").unlink()
        assert digests.setdefault(name, digest) == digest

    return run
