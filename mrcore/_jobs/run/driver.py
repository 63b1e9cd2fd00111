"""Running a chain of jobs, stage by stage, on a back end."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, closing
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from mrcore._closing import Closing
from mrcore._engine.budget import Budget
from mrcore._engine.external_sort import ExternalSort
from mrcore._formats.column_types import ColumnType
from mrcore._formats.columns import Name
from mrcore._formats.objects import UpstreamTable
from mrcore._formats.outputs import OutputFormat
from mrcore._jobs.plan.frames import LIBRARIES, Frames
from mrcore._jobs.plan.stage import Stage
from mrcore._jobs.plan.step import COLUMNS, COLUMNS_LATER, FRAMES, Step
from mrcore._jobs.run.back_end import BackEnd, Chunks
from mrcore._jobs.run.inputs import JobInput, TableInput, open_job_input
from mrcore._jobs.run.options import Options

if TYPE_CHECKING:
    from mrcore._formats.batches.output import OutputColumns


class Driver(Closing):
    """Opening one finds the input and plans the first stage. The caller then uses `output` or `write_parts`, once.

    A later stage is planned when the one before it has run, since a Python reducer's rows may name its columns.
    `wanted` are the names in whose order the last job's rows are put, if they name their own. `columns_for` is
    "arrow" or "parquet" if the output keeps the input's types.
    """

    def __init__(
        self,
        steps: Sequence[Step],
        inputs: Any,
        options: Options,
        back_end: type[BackEnd[Any]],
        wanted: Sequence[Name],
        columns_for: str = "",
    ) -> None:
        kinds = [step.reduce.kind for step in steps if isinstance(step.reduce, Frames)]
        self._libraries = [library for kind in kinds for library in LIBRARIES[kind]]
        earlier = COLUMNS_LATER if columns_for else FRAMES * bool(kinds)
        first, *self._later = (
            step._replace(
                wanted=tuple(step.returns or (after.declared_input() if after else wanted)) or None,
                destination=COLUMNS if columns_for and not after else earlier,
            )
            for step, after in zip_longest(steps, steps[1:])
        )
        self.options = options
        self._shuffled: list[Any] = []
        self._stack = ExitStack()
        with ExitStack() as on_error:
            on_error.push(self._stack)
            tmp = options.tmp if options.spark is None else None  # On a cluster, that folder is the executors'.
            self.sort = self._stack.enter_context(ExternalSort(Budget(options.memory, options.threads), tmp))
            self.back_end = back_end(options, self._stack, self.sort)
            if kinds:
                self.back_end.prepare(self._libraries, 0)  # A worker then imports them while the input is opened.
            self.input = open_job_input(first, inputs, options.conventions, self._stack)
            if (has_parquet := columns_for == "parquet" or bool(self.input.first_table.reader_size)) or columns_for:
                self.sort.set_aside_for_columns(has_parquet)
            self.stage = Stage([self.input.intake])
            on_error.pop_all()
        self.result = self.back_end.result

    def close(self) -> None:
        self._stack.close()

    @property
    def columns(self) -> Sequence[ColumnType] | None:
        """Gives the latest stage's output columns, as far as its plan or its rows so far have told them."""
        return self.back_end.naming.applied_to(self.stage.schema)

    def output(self, format: OutputFormat) -> Chunks:
        """Runs all but the last reduce phase, whose chunks it returns."""
        shuffled = self.shuffle()
        return self._stack.enter_context(closing(self.back_end.output(self.stage, shuffled, format)))

    def write_parts(self, paths: Sequence[str], format: OutputFormat) -> None:
        shuffled = self.shuffle()
        self.back_end.write_parts(self.stage, shuffled, format, paths)

    def output_columns(self) -> OutputColumns:
        from mrcore._formats.batches.output import OutputColumns

        metadata = self.input.first_table.metadata_for([column.field for column in self.columns or ()])
        return OutputColumns(self.columns, metadata, is_carried=self.stage.inputs[0].is_carried)

    def shuffle(self) -> list[Any]:
        """Runs all but the last reduce phase, if that has not been done."""
        self._shuffled = self._shuffled or self._run_to_last_reduce()
        return self._shuffled

    def _run_to_last_reduce(self) -> list[Any]:
        if any(step.calls_python() or step.build for step in [self.stage.step, *self._later]):
            self.back_end.prepare(self._libraries, self.input.size or 0)
        sources: list[JobInput] = [self.input]
        for step in self._later:
            rows = self.back_end.keep(self.stage, [self._shuffle(source, False) for source in sources])
            sources = [
                TableInput(step, UpstreamTable(rows, self.columns, step.declared_input(), self.options.conventions))
            ]
            self.stage = Stage([source.intake for source in sources])
        return [self._shuffle(source, True) for source in sources]

    def _shuffle(self, source: JobInput, is_last: bool) -> Any:
        shuffled, account = self.back_end.shuffle(source, is_last)
        if source is not self.input:
            del account.counters["rows_read"]
        self.result.counters.update(account.counters)
        self.result.warnings += source.intake.warnings + source.warnings
        source.intake.findings = account.findings
        account.audit.report_to(self.result)
        self.stage.take_numbers(account.audit.number_columns())
        return shuffled
