"""`python report.py RESULTS.json FOLDER` writes benchmarks.md and benchmarks.svg from pytest-benchmark's results."""

import json
import subprocess
import sys
from collections import defaultdict
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from mrcore._native.base import cpu

ROW, LEFT, WIDTH = 22, 170, 420
FLOORS = {"sort": 3, "sum": 1.5, "job": 1.5}
INTRODUCTION = """# Benchmarks

![mrcore's speed as a multiple of the fastest peer's](benchmarks.svg)

`make bench` runs the suite in `benchmarks/` on small seeded inputs, and `make bench ROWS=10000000` at full size. Either
rewrites this page. The inputs are kept in `build/benchmark-inputs`, and take 1.3 KB for each row.

A race times whole processes, start-up included, from a cached file to a file, and checks that all wrote the same bytes.
Each time is the best of three or more. The sorts are given 256 MiB, and `records` 128 MiB; all else runs at its tool's
defaults. The curves are of the `places` job. Kernels run on one thread, and all but the scan on a tenth of the rows.
On a virtual machine the first touch of a page can be slow, and a sort's ratio then moves by a third from run to run.

These figures are for **{rows:,} rows** on {machine}, with the {kernel} kernel; {versions}.

- Races lost: {lost}.
- Under the floors that we set at full size, {floors[sort]}x for a sort and {floors[job]}x for a job: {short}.
"""


def main(results, folder):
    report = json.loads(Path(results).read_text())
    groups = defaultdict(dict)
    for run in report["benchmarks"]:
        name = run["extra_info"].get("tool") or run["name"].removeprefix("test_")
        groups[run["group"]][name] = run["stats"]["min"], run["extra_info"].get("peak_mib")
    ratios = {group: ratio(runs) for group, runs in groups.items() if "mrcore" in runs and len(runs) > 1}
    processor = report["machine_info"]["cpu"]
    page = INTRODUCTION.format(
        rows=max(run["extra_info"].get("rows", 0) for run in report["benchmarks"]),
        machine=f"{processor['count']} cores of an {processor['brand_raw']}",
        kernel=cpu.name(),
        versions=", ".join([f"Python {report['machine_info']['python_version']}", *versions()]),
        lost="; ".join(group for group, times in ratios.items() if times < 1) or "none",
        floors=FLOORS,
        short="; ".join(group for group, times in ratios.items() if times < FLOORS[group.split(":")[0]]) or "none",
    )
    page += "\n| benchmark | seconds, and peak MiB | mrcore against the fastest peer |\n|---|---|---|\n"
    for group, runs in groups.items():
        times = [f"{name} {time:.3g}" + (f" ({peak})" if peak else "") for name, (time, peak) in runs.items()]
        page += f"| {group} | {', '.join(times)} | {f'{ratios[group]:.1f}x' if group in ratios else ''} |\n"
    Path(folder, "benchmarks.md").write_text(page)
    Path(folder, "benchmarks.svg").write_text(chart(ratios))


def ratio(runs):
    return min(time for name, (time, _) in runs.items() if name != "mrcore") / runs["mrcore"][0]


def versions():
    for package in "mrcore", "polars", "duckdb", "numpy":
        try:
            yield f"{package} {version(package)}"
        except PackageNotFoundError:
            continue
    yield subprocess.check_output(["sort", "--version"], text=True).splitlines()[0]


def chart(ratios):
    scale, height = WIDTH / max([1, *ratios.values()]), ROW * len(ratios) + 50
    marks = [
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="20" font-weight="bold">Times as fast as the fastest peer (the line is a tie)</text>',
    ]
    for number, (name, times) in enumerate(ratios.items()):
        top, colour = 36 + ROW * number, "#2b6cb0" if times >= 1 else "#c05621"
        marks += [
            f'<text x="{LEFT - 8}" y="{top + 12}" text-anchor="end">{name}</text>',
            f'<rect x="{LEFT}" y="{top}" width="{times * scale:.0f}" height="{ROW - 6}" fill="{colour}"/>',
            f'<text x="{LEFT + max(times, 1) * scale + 6:.0f}" y="{top + 12}">{times:.1f}x</text>',
        ]
    marks.append(f'<path d="M{LEFT + scale:.0f} 30V{height - 12}" stroke="black" stroke-dasharray="3"/>')
    size = f'width="{LEFT + WIDTH + 50}" height="{height}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *marks, "</svg>\n"])


if __name__ == "__main__":
    main(*sys.argv[1:])
