"""The memory budget, and how it is shared out.

Half of it keeps finished runs in memory. The other half is working space: sort buffers and combiner tables while
records come in, then read windows and output chunks while they are merged.
"""

import os
import re
import resource

from mrcore.errors import JobError

KIB, MIB = 1 << 10, 1 << 20
SMALLEST_BUDGET = 64 * KIB
UNBUDGETED_WORKERS = 8  # their fixed buffers fit in the 64 MiB allowed on top of the budget
BUDGET_PER_WORKER = 8 * MIB
DESCRIPTORS_PER_WORKER = 4  # a spill file, an input, and for a process its channel and its lifeline
SPARE_DESCRIPTORS = 16
RECORD_COPIES = 6  # that a worker holds: two being merged, with room to grow; one decoded; one written


class Budget:
    def __init__(self, memory: int | str | None = None, threads: int | None = None) -> None:
        asked = machine_memory() // 4 if memory is None else parse_size(memory)
        if not asked:
            raise JobError(f"a memory budget must be more than nothing, not {memory!r}")
        self.total = max(asked, SMALLEST_BUDGET)
        if threads is not None and threads < 1:
            raise JobError(f"the number of threads must be at least 1, not {threads}")
        self.workers = min(
            threads or usable_cores(), max(UNBUDGETED_WORKERS, self.total // BUDGET_PER_WORKER), descriptor_bound()
        )

    @property
    def resident(self) -> int:
        """For finished runs."""
        return self.total // 2

    @property
    def share(self) -> int:
        """One worker's working space."""
        return self.total // 2 // self.workers


def parse_size(size: int | str) -> int:
    """Bytes, from a number or from text such as 256M, 1.5G or 64 KiB."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([kmgt])i?)?b?", str(size).strip().lower())
    if not match:
        raise JobError(f"{size!r} is not a size; write it as 256M, 2G or a number of bytes")
    return int(float(match[1]) * (1 << 10 * " kmgt".index(match[2] or " ")))


def machine_memory() -> int:
    limits = cgroup_settings("memory.max") + cgroup_settings("memory.limit_in_bytes", "memory")
    host = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([host, *(int(limit) for limit in limits if limit.isdigit())])


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [setting.split() for setting in cgroup_settings("cpu.max")]
    return min([cores, *(-(-int(quota) // int(period)) for quota, period in quotas if quota.isdigit())])


def descriptor_bound() -> int:
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return 1 << 16 if limit == resource.RLIM_INFINITY else max(1, (limit - SPARE_DESCRIPTORS) // DESCRIPTORS_PER_WORKER)


def cgroup_settings(name: str, controller: str = "") -> list[str]:
    """A setting of this process's control group and of each group above it. Version 2 names no controller."""
    folders = [""]
    for line in read_setting("/proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            for part in filter(None, path.split("/")):
                folders.append(f"{folders[-1]}/{part}")
    return [text for folder in folders if (text := read_setting(f"/sys/fs/cgroup/{controller}{folder}/{name}"))]


def read_setting(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read()).strip()
    except OSError:
        return ""
