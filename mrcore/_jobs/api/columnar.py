"""A job's output as columns."""

from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from mrcore._engine.external_sort import read_run
from mrcore._formats.batches.arrow_output import ArrowStream
from mrcore._formats.batches.output import OutputColumns, RowMerges
from mrcore._formats.batches.table import BatchTable
from mrcore._jobs.run.back_end import Packed
from mrcore._jobs.run.driver import Driver
from mrcore._jobs.run.local import rows_in
from mrcore._jobs.run.result import warn_of

if TYPE_CHECKING:
    from numpy.typing import NDArray


def to_arrow(driver: Driver, columns: Any) -> ArrowStream:
    with ExitStack() as stack:
        stack.enter_context(driver)
        output, rows = run(driver, columns, is_read_twice=False)
        return ArrowStream(output, rows, driver.sort.budget, stack.pop_all().close)


def to_numpy(driver: Driver, columns: Any) -> dict[str, NDArray[Any]]:
    from mrcore._formats.batches.numpy_output import to_arrays

    with driver:
        return to_arrays(*run(driver, columns, is_read_twice=True))


def run(driver: Driver, columns: Any, is_read_twice: bool) -> tuple[OutputColumns, RowMerges]:
    chunks, table, schema = driver.output(Packed()), driver.input.table, driver.stage.schema
    # The table's metadata describes its columns, so it holds only if they do.
    output = OutputColumns(schema)
    if isinstance(table, BatchTable) and [column.field for column in schema or ()] == table.input.fields:
        output = OutputColumns(schema, table.input.metadata)
    output = output.as_asked(columns)
    warn_of(driver.result, 5)
    if output.is_sure and not is_read_twice:
        return output, lambda: [rows_in(chunks)]
    runs = driver.sort.keep(rows_in(chunks))
    return output, lambda: map(read_run, runs)
