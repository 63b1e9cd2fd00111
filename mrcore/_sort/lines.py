"""Sorting, merging and checking lines."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import groupby

from mrcore._engine.budget import KIB, MIB, descriptor_bound
from mrcore._engine.merging import STEP, merge_workers, narrow
from mrcore._engine.ranges import Range, cut_ranges, whole
from mrcore._engine.run_building import BackgroundRunBuilder, RunBuilder
from mrcore._engine.store import Store
from mrcore._engine.sweeping import last_merge
from mrcore._io.output_file import Output
from mrcore._native.base.memory import Buffer
from mrcore._native.lines.line_records import LineSequence, SortedLines, collect_lines
from mrcore._native.sort.merge import MAX_FAN_IN, Merge
from mrcore._native.sort.runs import ChunkReader, Run
from mrcore._sort.inputs import CHUNK, LineRange, chunks_of, split_files
from mrcore._sort.order import Order
from mrcore._workers.crew import Crew, Items, Lane

MERGE_CHUNK = 32 * KIB
MEMORY_PER_MERGED_INPUT = 8 * MERGE_CHUNK  # a chunk, and the records of its lines if they are short


def sort_lines(inputs: list[LineRange], order: Order, store: Store, output: Output) -> None:
    runs: list[Run] = []
    for may_block, pieces in groupby(inputs, lambda piece: piece.may_block):
        runs += (runs_of_pipes if may_block else runs_of_files)(list(pieces), order, store)
    runs = narrow(runs, store)

    def write_range(records: Range, lane: Lane) -> Items:
        return lane.chunks(SortedLines(records.open(), order.coder()).fill)

    # With -u, equal keys must meet in one range.
    ranges = cut_ranges(runs, store.budget, group_prefix=(lambda key: key) if order.unique else None)
    crew = Crew(store.budget, merge_workers(runs, store.budget))
    if not order.unique:
        output.expect(sum(piece.size for piece in inputs if piece.stop))
    with closing(last_merge(crew, write_range, runs, ranges)) as chunks:
        for chunk in chunks:
            output.write(chunk)


def runs_of_files(files: list[LineRange], order: Order, store: Store) -> list[Run]:
    def sort_split(pieces: list[LineRange], lane: Lane) -> Items:
        builder = lane.kept = lane.kept or RunBuilder(store, lane.number, store.budget.share)
        coder = order.coder()
        with closing(chunks_of(pieces, order.terminator)) as chunks:
            for chunk in chunks:
                collect_lines(chunk, coder, builder.sorter)
                yield 0
        yield builder.seal()

    with closing(Crew(store.budget).run(sort_split, split_files(files, order.terminator, store.budget))) as results:
        return [run for runs in results for run in runs]


def runs_of_pipes(pipes: list[LineRange], order: Order, store: Store) -> list[Run]:
    coder = order.coder()
    with (
        closing(BackgroundRunBuilder(store, store.own_lane, store.budget.total // 2)) as builder,
        closing(chunks_of(pipes, order.terminator)) as chunks,
    ):
        for chunk in chunks:
            collect_lines(chunk, coder, builder.sorter)
        return builder.seal()


def merge_lines(inputs: list[LineRange], order: Order, store: Store, output: Output) -> None:
    """Streams, unless there are more inputs than can be open at once."""
    width = max(
        2, min(MAX_FAN_IN, 4 * descriptor_bound(), (store.budget.total // 2 + 8 * MIB) // MEMORY_PER_MERGED_INPUT)
    )
    with ExitStack() as stack:
        if len(inputs) <= width:
            merge = open_merge(inputs, order, stack)
        else:
            runs = [merged_run(inputs[at : at + width], order, store) for at in range(0, len(inputs), width)]
            merge = whole(narrow(runs, store), store.budget).open()
        lines, chunk, more = LineSequence(order.coder()), Buffer(), True
        while more:
            more = lines.fill(merge, chunk, CHUNK)
            output.write(chunk)
            chunk.clear(4 * CHUNK)


def open_merge(inputs: list[LineRange], order: Order, stack: ExitStack) -> Merge:
    def records_of(piece: LineRange) -> Iterator[Buffer]:
        lines, records = LineSequence(order.coder()), Buffer()
        for chunk in stack.enter_context(closing(piece.chunks(order.terminator, MERGE_CHUNK))):
            records.clear(MEMORY_PER_MERGED_INPUT)
            lines.append_records(chunk, records)
            yield records

    return Merge([ChunkReader(records_of(piece)) for piece in inputs])


def merged_run(inputs: list[LineRange], order: Order, store: Store) -> Run:
    with ExitStack() as stack:
        merge, writer = open_merge(inputs, order, stack), store.spill_writer(store.own_lane)
        while merge.write_to(writer, STEP):
            pass
        return writer.finish()


def find_disorder(piece: LineRange, order: Order) -> tuple[int, bytes] | None:
    """The first line that is out of order, after its number."""
    lines = LineSequence(order.coder())
    with closing(piece.chunks(order.terminator)) as chunks:
        for chunk in chunks:
            if (line := lines.find_disorder(chunk)) is not None:
                return lines.lines, line
    return None
