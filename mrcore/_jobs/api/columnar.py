"""A job's output as columns."""

from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from mrcore._engine.external_sort import read_runs
from mrcore._formats.batches.arrow_output import ArrowStream, CarriedBatches, stream_of
from mrcore._formats.batches.output import OutputColumns, RowMerges
from mrcore._jobs.run.back_end import Packed
from mrcore._jobs.run.driver import Driver
from mrcore._jobs.run.local import rows_in
from mrcore._jobs.run.result import warn_of

if TYPE_CHECKING:
    from numpy.typing import NDArray


def to_arrow(driver: Driver, columns: Any) -> ArrowStream:
    with ExitStack() as stack:
        stack.enter_context(driver)
        driver.shuffle()
        if driver.stage.carrying and driver.options.spark is None:
            warn_of(driver.result, 4)
            schema = (output := driver.output_columns().as_asked(columns)).schema(list)
            products = driver.output(CarriedBatches(driver.stage.carrying, driver.sort.budget.output_batch))
            stream = ArrowStream(output, schema, (product.contents for _, product in products), driver.close)
        else:
            stream = stream_of(*run(driver, columns, is_read_twice=False), driver.sort.budget, driver.close)
        stack.pop_all()
        return stream


def to_numpy(driver: Driver, columns: Any) -> dict[str, NDArray[Any]]:
    from mrcore._formats.batches.numpy_output import to_arrays

    with driver:
        return to_arrays(*run(driver, columns, is_read_twice=True))


def run(driver: Driver, columns: Any, is_read_twice: bool) -> tuple[OutputColumns, RowMerges]:
    chunks = driver.output(Packed())
    may_skip = driver.stage.step.window and driver.options.skip_bad_records  # The user must be told before it returns.
    if (output := driver.output_columns().as_asked(columns)).is_sure and not (is_read_twice or may_skip):
        warn_of(driver.result, 5)
        return output, lambda: [rows_in(chunks)]
    runs = driver.sort.keep(rows_in(chunks))
    warn_of(driver.result, 5)
    # By now a Python reducer's rows may have named their columns.
    return driver.output_columns().as_asked(columns), lambda: [read_runs(runs)]
