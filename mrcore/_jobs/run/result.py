"""What a run reports: afterwards as a Result, and meanwhile as a progress bar."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mrcore._workers.pool import Progress
from mrcore.errors import abridged, for_python, printable

COUNTERS = (
    *("rows_read", "rows_filtered", "rows_skipped", "empty_rows", "empty_values"),
    *("title_lines", "header_lines", "comment_lines", "footer_lines"),
    *("records_shuffled", "spills", "spilled_bytes", "rows_written", "formulas_defused"),
)
BAR_WIDTH, SHOWN_NAMES = 40, 10


class Result:
    """What a job did. `print(result)` shows it as `mrcore run --stats` does.

    - `paths`: the part files, if there was an output folder.
    - `counters`: rows_read, of which rows_filtered (by `where`) and rows_skipped (as bad) are part; the input's other
      lines, which are empty_rows, title_lines (all above a header), header_lines, comment_lines and footer_lines;
      empty_values; records_shuffled (after combining or bundling), spills, spilled_bytes, rows_written and
      formulas_defused. In a chain rows_read is the first job's, rows_written the last's, and the rest are totals.
      A diff adds rows_added, rows_removed, rows_changed and rows_unchanged.
      A join adds left_rows, left_unmatched, right_rows and right_unmatched, and a cogroup side_1_rows and so on.
    - `largest_groups`: for each side of the last join or cogroup, or under "" for a window, up to three (key, rows).
      A lookup join does not sort its left side, and so lists none of that.
    - `user_counters`: the totals given to `increment`.
    - `times`: seconds in each phase: map, merge (passes before the last) and reduce.
    - `partition_records` and `partition_rows`: what went into each partition, and what came out.
    - `left_out`: the hidden files and folders that were passed over in an input folder.
    - `first_skipped`: where and why the first bad record was skipped, or None.
    - `warnings`: what was given to `warnings.warn`. That tells of skipped records, where rows or columns are returned.
    """

    def __init__(self) -> None:
        self.paths: list[str] = []
        self.counters = Counter(dict.fromkeys(COUNTERS, 0))
        self.user_counters: Counter[str] = Counter()
        self.times = dict.fromkeys(("map", "merge", "reduce"), 0.0)
        self.partition_records: list[int] = []
        self.partition_rows: list[int] = []
        self.largest_groups: dict[str, list[tuple[Any, int]]] = {}
        self.left_out: list[str] = []
        self.first_skipped: str | None = None
        self._first_skipped: str | None = None  # This is the same, with its advice as the shell needs it.
        self.warnings: list[str] = []

    def _set_first_skipped(self, message: str | None) -> None:
        self.first_skipped, self._first_skipped = message and for_python(message), message

    def __repr__(self) -> str:
        read, written, defused = (self.counters[name] for name in ("rows_read", "rows_written", "formulas_defused"))
        return (
            f"<Result: {read:,} rows read, {written:,} written{f', {defused:,} formulas defused' if defused else ''}>"
        )

    def __str__(self) -> str:
        counts = [(name.replace("_", " "), value) for name, value in self.counters.items()]
        lines = [f"{name:<18}{value:>15,}" for name, value in [*counts, *sorted(self.user_counters.items())]]
        lines += [f"{phase + ' time':<18}{seconds:>13.2f} s" for phase, seconds in self.times.items()]
        for side, groups in self.largest_groups.items():
            title = f"largest {side.replace('_', ' ')}" if side else "largest group"
            lines += [f"{title:<18}{rows:>15,}  {abridged(key)}" for key, rows in groups]
        if self.left_out:
            names = ", ".join(self.left_out[:SHOWN_NAMES]) + (", ..." if self.left_out[SHOWN_NAMES:] else "")
            lines.append(f"{'left out':<18}{len(self.left_out):>15,}  {names}")
        largest = max([1, *self.partition_records])
        for number, (records, rows) in enumerate(zip(self.partition_records, self.partition_rows, strict=True)):
            bar = "#" * -(-BAR_WIDTH * records // largest)
            lines.append(f"partition {number:<5} {bar:<{BAR_WIDTH}} {records:>13,} in {rows:>13,} out")
        return "\n".join(map(printable, lines))


def describe_skipped(result: Result) -> str:
    count = result.counters["rows_skipped"]
    return f"skipped {count:,} bad record{'s' * (count != 1)}; the first: {result._first_skipped}"


@contextmanager
def phase(result: Result, name: str, total: int | None, shows_bar: bool) -> Iterator[Progress | None]:
    """Times a phase, whose `total` is in bytes."""
    start = time.perf_counter()
    if shows_bar:
        from tqdm import tqdm

        with tqdm(desc=name, total=total or None, unit="B" if total else "", unit_scale=True, leave=False) as bar:
            yield bar.update
    else:
        yield None
    result.times[name] += time.perf_counter() - start
