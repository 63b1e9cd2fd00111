"""Taking an execution's rows to a file, to a folder of parts, or to columns in memory."""

from __future__ import annotations

import io
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

from mrcore._engine.budget import parse_size
from mrcore._engine.external_sort import read_runs
from mrcore._formats.outputs import OutputFormat, Packed
from mrcore._formats.presentations import COLUMNS, PLAIN_TEXT, STORED
from mrcore._formats.suffixes import suffixes_of
from mrcore._io.codecs import Write
from mrcore._io.staging import Staging
from mrcore._io.writing import write_chunks
from mrcore._jobs.plan.stages import Needs
from mrcore._jobs.run.back_end import rows_in
from mrcore._jobs.run.execution import Execution
from mrcore._jobs.run.folders import Folder
from mrcore.errors import JobError, WrongArgument, abridged

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from mrcore._formats.batches.arrow_output import ArrowStream


def needs_of(format: OutputFormat, parts: int | None = None, partition_by: Sequence[str] = ()) -> Needs:
    names, types = format.takes_names or bool(partition_by), format.takes_columns
    return Needs(names, types, types, types, None, parts, partition_by, is_table=True, form=form_of(format))


def form_of(format: OutputFormat) -> str:
    if format.takes_columns:
        return COLUMNS
    return format.form or (PLAIN_TEXT if format.noting_kinds() else STORED)


def bound(format: OutputFormat, execution: Execution) -> OutputFormat:
    if format.takes_names:
        format = format.bound(execution.output_columns())
        execution.result.counters["formulas_defused"] += format.defused_names()
    return format


def to_file(execution: Execution, format: OutputFormat, write: Write) -> None:
    chunks = execution.chunks(format := bound(format, execution).standalone())
    encoder = partial(format.part, threads=format.threads(execution.budget))
    write_chunks((chunk for _, chunk in chunks), nullcontext(write), encoder)


def to_folder(execution: Execution, format: OutputFormat, staging: Staging, max_file_size: int | None) -> list[str]:
    """Returns the files' names within it. Parts with no header get a description of their columns."""
    format = (noting := format.noting_kinds()) or bound(format, execution)
    folder = Folder(staging.path, execution.options.reducers, execution.needs.partition_by, max_file_size)
    names = execution.write_folder(format, folder)
    if noting:
        from mrcore._formats.headerless_parts import describe_parts

        staging.description = describe_parts(execution.schema or (), execution.back_end.kinds)
    if folder.partition_by and (noting or format.takes_names):
        from mrcore._formats.text_levels import with_text_levels
        from mrcore._jobs.plan.reducers.partitioned import text_columns

        texts = text_columns(execution.plan.stage.reducer, folder.partition_by)
        staging.description = with_text_levels(staging.description, texts, names)
    return names


def file_size_limit(size: int | str | None, format: OutputFormat) -> int | None:
    if size is None:
        return None
    if not format.can_roll:
        raise JobError("`max_file_size` goes with text and Parquet; for smaller files of this format, raise `reducers`")
    if not (limit := parse_size(size)):
        raise JobError(f"`max_file_size` must be more than nothing, not {size!r}")
    return limit


def column_needs(columns: Any, is_arrow: bool) -> Needs:
    """`columns` is None, or names the output's columns, or is an Arrow schema that gives their types too."""
    from mrcore._formats.batches.output import asked_for

    order = None if columns is None else tuple(column.field.name for column in asked_for(columns).columns or ())
    finds_types = is_arrow and not hasattr(columns, "__arrow_c_schema__")
    return Needs(finds_types, finds_types, finds_types, False, order or None, is_table=is_arrow, form=COLUMNS)


def to_arrow(execution: Execution, columns: Any) -> ArrowStream:
    """The stream closes the execution."""
    from mrcore._formats.batches.arrow_output import ArrowStream, PassThroughBatches, stream_of

    def finish() -> None:
        execution.close()
        execution.warn(1)

    stage, output = execution.ready.stage, execution.output_columns().as_asked(columns)
    if output.pass_through and stage.exchange and stage.reducer.records[0].is_bare and execution.options.spark is None:
        products = execution.chunks(PassThroughBatches(output.pass_through, execution.budget.output_batch))
        return ArrowStream(output, output.schema(), (product.contents for _, product in products), finish)
    rows = rows_in(execution.chunks(Packed()))
    if execution.options.skip_bad_records:  # The caller must be told of those before it takes the stream.
        rows = read_runs(execution.sort.keep(rows))
    return stream_of(output, lambda: [rows], execution.budget, finish)


def to_numpy(execution: Execution, columns: Any) -> dict[str, NDArray[Any]]:
    from mrcore._formats.batches.numpy_output import to_arrays

    runs = execution.sort.keep(rows_in(execution.chunks(Packed())))
    return to_arrays(execution.output_columns().as_asked(columns), lambda: [read_runs(runs)])


def output_format(format: object, defuses: bool) -> OutputFormat:
    if isinstance(format, str):
        from mrcore._formats.choosing import table_output

        return table_output(format, defuses)
    if not isinstance(format, OutputFormat):
        raise WrongArgument(f"`format` is csv, jsonl, parquet or one from mrcore.hadoop, not {abridged(format)}")
    return format


def with_codec_of(path: str, format: str) -> str:
    """A text file is expanded by its name when it is read, so its name must tell its codec."""
    asked, codec = suffixes_of(f".{format}"), suffixes_of(path).codec
    if asked.codec and codec and asked.codec is not codec and asked.format != "parquet":
        raise JobError(f"{path} could not be read back as {asked.codec.name}; end its name in {asked.codec.suffix}")
    return asked._replace(codec=asked.codec or codec).name if asked.format else format


def check_stream(output: object) -> None:
    if isinstance(output, io.TextIOBase) or not (output is None or hasattr(output, "write")):
        raise WrongArgument(f"`output` is a path or a file that is open for bytes, not {abridged(output)}")
