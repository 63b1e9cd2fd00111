"""The limits of control groups, as the kernel's documentation lays out their files."""

import pytest

from mrcore._engine import machine

V1, V2 = "4:cpu,cpuacct:/jobs/a\n3:memory:/jobs/a", "0::/jobs/a"


@pytest.fixture
def limited(monkeypatch):
    def limit(groups, settings):
        files = {f"/sys/fs/cgroup/{path}": text for path, text in settings.items()} | {"/proc/self/cgroup": groups}
        monkeypatch.setattr(machine, "read_setting", lambda path: files.get(path.replace("//", "/"), ""))
        monkeypatch.setattr(machine.os, "sched_getaffinity", lambda _: range(64))

    return limit


def quota(folder, microseconds):
    return {f"{folder}/cpu.cfs_quota_us": str(microseconds), f"{folder}/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("groups", "settings", "cores"),
    [
        (V1, quota("cpu", 250_000), 3),
        (V1, quota("cpu", -1) | quota("cpu/jobs", 400_000) | quota("cpu/jobs/a", 800_000), 4),
        (V1, quota("cpu/jobs/a", -1), 64),
        (V2, {"jobs/cpu.max": "50000 100000", "jobs/a/cpu.max": "max 100000"}, 1),
    ],
)
def test_a_cpu_quota_is_obeyed(groups, settings, cores, limited):
    limited(groups, settings)
    assert machine.usable_cores() == cores


@pytest.mark.parametrize(
    ("groups", "settings"),
    [
        (V1, {"memory/jobs/a/memory.limit_in_bytes": "1000000"}),
        (V2, {"jobs/a/memory.max": "max", "jobs/memory.high": "1000000"}),
        (V2, {"jobs/a/memory.max": "1000000", "jobs/a/memory.high": "2000000"}),
    ],
)
def test_a_memory_limit_is_obeyed(groups, settings, limited):
    limited(groups, settings)
    assert machine.machine_memory() == 1_000_000
