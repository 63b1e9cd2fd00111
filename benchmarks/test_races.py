"""Whole processes, file to file, beside each peer that is installed."""

import shutil
import sys
from pathlib import Path

import pytest
from inputs import GROUP_COUNTS, SHAPES

MRCORE = [sys.executable, "-m", "mrcore"]
BUNDLED = {"donations": "donations", "places": "donations-by-place", "chat": "chat-peaks"}
FRAMES = ["mrcore", "polars", "duckdb"]
JOBS = {
    "donations": ("donations", [*FRAMES, "python"]),
    "chat": ("chat", [*FRAMES, "python"]),
    "places": ("donations", FRAMES),
    "sessions": ("clicks", FRAMES),
    "records": ("clicks", ["mrcore", "python"]),
}


def command(tool, job, source):
    if tool in FRAMES:
        pytest.importorskip(tool)
    if tool == "mrcore" and job in BUNDLED:
        return [*MRCORE, "run", BUNDLED[job], source]
    return [sys.executable, Path(__file__).with_name("contenders.py"), tool, job, source, "/dev/stdout"]


@pytest.mark.parametrize(("job", "tool"), [(job, tool) for job, (_, tools) in JOBS.items() for tool in tools])
def test_job(job, tool, data, race):
    race(f"job: {job}", tool, command(tool, job, data(JOBS[job][0])))


@pytest.mark.parametrize("tool", FRAMES)
@pytest.mark.parametrize("count", GROUP_COUNTS)
def test_groups(count, tool, data, race):
    name = f"{count:,} keys" if count > 1 else "one group"
    race(f"sum: {name}", tool, command(tool, "groups", data(f"groups-{count}")))


@pytest.mark.parametrize("tool", ["mrcore", "GNU sort"])
@pytest.mark.parametrize("shape", SHAPES)
def test_shape(shape, tool, data, race):
    if not shutil.which("sort"):
        pytest.skip("GNU sort is not installed")
    flags = ["-S", "256M", *["-n"] * (shape == "short-numbers")]
    # More rounds, since a sort writes gigabytes of fresh pages, and on a virtual machine their cost varies widely.
    race(f"sort: {shape}", tool, [*MRCORE * (tool == "mrcore"), "sort", *flags, data(shape)], rounds=5)


@pytest.mark.parametrize("share", [0.125, 0.25, 0.5, 1])
def test_curve_over_size(share, data, race):
    race(f"curve: {share:.1%} of the rows", "mrcore", command("mrcore", "places", data("donations", share)))


@pytest.mark.parametrize("memory", ["4M", "16M", "64M", "256M", "1G"])
def test_curve_over_budget(memory, data, race):
    race("curve: budget", memory, [*command("mrcore", "places", data("donations")), "--memory", memory])


@pytest.mark.parametrize("threads", [1, 2, 4, 8])
def test_curve_over_threads(threads, data, race):
    race("curve: threads", str(threads), [*command("mrcore", "places", data("donations")), "--threads", threads])
