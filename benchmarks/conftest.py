import hashlib
import os
import subprocess
import sys

import pytest
from inputs import generated

# A child starts with its parent's peak memory, so a small process in between does the measuring.
MEASURE = "import os, sys; _, status, use = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0);"
MEASURE += "print(use.ru_maxrss // 1024, file=sys.stderr); sys.exit(status != 0)"


def polars_rows(path):
    import polars

    return polars.read_parquet(path).hash_rows().to_numpy().tobytes()


def pytest_addoption(parser):
    parser.addoption("--rows", type=int, default=1_000_000, help="in each input")


@pytest.fixture(scope="session")
def rows(request):
    return request.config.getoption("--rows")


@pytest.fixture(scope="session")
def data(rows):
    return lambda name, share=1: generated(name, int(rows * share))


@pytest.fixture(scope="session")
def digests():
    return {}


@pytest.fixture
def race(benchmark, digests, tmp_path, rows):
    """Times a whole process that writes to standard output, which must be what the race's other tools wrote."""

    def run(name, tool, command):
        def once():
            with target.open("xb") as output:
                measured = [sys.executable, "-S", "-c", MEASURE, *map(str, command)]
                done = subprocess.run(measured, stdout=output, stderr=subprocess.PIPE, env=environment, check=False)
            assert done.returncode == 0, done.stderr.decode()
            return int(done.stderr.split()[-1])

        environment, target = os.environ | {"LC_ALL": "C", "PYTHONUNBUFFERED": ""}, tmp_path / "output"
        benchmark.group = name
        peak = benchmark.pedantic(
            once, setup=lambda: target.unlink(missing_ok=True), rounds=1 if tool == "python" else 3
        )
        benchmark.extra_info.update(tool=tool, rows=rows, peak_mib=peak)
        with target.open("rb") as output:
            is_parquet = output.peek(4).startswith(b"PAR1")
            digest = hash(polars_rows(target)) if is_parquet else hashlib.file_digest(output, "sha256").digest()
        target.unlink()
        assert digests.setdefault(name, digest) == digest

    return run
