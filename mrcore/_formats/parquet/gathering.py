"""Gathering one part's row blocks into row groups."""

from collections.abc import Callable
from contextlib import closing
from functools import partial

from mrcore._formats.batches.building import BatchMaker, RowBlock
from mrcore._formats.parquet.group_encoding import GroupEncoder, Piece
from mrcore._formats.parquet.paging import Relay
from mrcore._formats.parquet.pipeline import Pipeline
from mrcore._formats.parquet.stitching import RollingStitcher, Stitcher


class Gatherer:
    """A row group ends with the block that takes it to `size` bytes. With a `size` of 0, each batch is one."""

    def __init__(
        self, maker: BatchMaker, encoder: GroupEncoder, size: int, steps: Pipeline, stitcher: Stitcher | RollingStitcher
    ) -> None:
        self._maker, self._encoder, self._size, self._steps, self._stitcher = maker, encoder, size, steps, stitcher
        self._group, self._relay, self._has_blocks = list[Piece](), Relay.first(0), False

    def add(self, row_block: RowBlock) -> None:
        self._has_blocks = True
        self._steps.add_block(self._task(row_block, False), self._take)

    def finish(self, last: RowBlock) -> None:
        if self._has_blocks:
            self._steps.add_block(self._task(last, True), self._take)
        elif last.rows:  # The rows of a single block would not repay starting a thread.
            self._take(self._task(last, True)())

    def _task(self, row_block: RowBlock, is_last: bool) -> Callable[[], list[Piece]]:
        relay, self._relay = self._relay, self._relay.following()

        def pieces() -> list[Piece]:
            with closing(relay):
                return self._maker.build(row_block, partial(self._encoder.piece, self._size, relay, is_last))

        return pieces

    def _take(self, pieces: list[Piece]) -> None:
        for piece in pieces:
            if self._group or piece.rows:
                self._group.append(piece)
            if self._group and piece.ends_group:
                self._end_group()

    def _end_group(self) -> None:
        group, self._group, steps = self._group, [], self._steps
        if self._has_blocks and not group[0].is_paged:
            steps.groups.add(partial(self._stitcher.add, self._encoder.strips(group, steps.each)))
        else:
            steps.groups.then(partial(self._stitcher.add, self._encoder.strips(group, map)))
