"""Where the result goes. A regular file changes only once the result is whole."""

import errno
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from mrcore._engine.budget import KIB, MIB
from mrcore._engine.machine import open_nameless
from mrcore._io.failures import naming
from mrcore._native.base.memory import Buffer
from mrcore._native.sort.spill_file import reserve_space

ALIGNMENT = 256 * KIB  # Aligned writes let the page cache use large pages.
FIRST_RESERVATION, LARGEST_RESERVATION = 4 * MIB, 64 * MIB
SYNC_STEP = 128 * MIB  # No signal interrupts a sync, so none may have much to do.
DESCRIPTOR_PATH = r"/dev/(stdout|stderr|fd/\d+)|/proc/.*"


class Output:
    """Writes to a descriptor, which it borrows."""

    def __init__(self, descriptor: int, name: str) -> None:
        self.descriptor, self.name = descriptor, name

    def expect(self, size: int) -> None:
        """Announces that at least this many more bytes will come."""

    def write(self, data: Buffer | bytes) -> None:
        self._write_all([memoryview(data)])

    def finish(self) -> None:
        """Writes what was held back."""

    def _write_all(self, parts: list[memoryview]) -> None:
        with naming(self.name):
            while parts := [part for part in parts if part]:
                written = os.writev(self.descriptor, parts)
                for number, part in enumerate(parts):
                    parts[number], written = part[written:], max(written - len(part), 0)


class AlignedOutput(Output):
    """Adds to a regular file in the way that costs its file system least. It is complete only after `finish`."""

    def __init__(self, descriptor: int, name: str) -> None:
        super().__init__(descriptor, name)
        self._held = bytearray()
        self._size = self._expected = os.lseek(descriptor, 0, os.SEEK_CUR)
        self._reserved = self._size + FIRST_RESERVATION

    def expect(self, size: int) -> None:
        self._expected = max(self._expected, self._size + size)

    def write(self, data: Buffer | bytes) -> None:
        view = memoryview(data)
        self._size += len(view)
        if (aligned := len(view) - self._size % ALIGNMENT) <= 0:
            self._held += view
            return
        if self._reserved < self._size < self._expected:
            self._reserved = min(self._size + min(self._size, LARGEST_RESERVATION), self._expected)
            reserve_space(self.descriptor, self._size, self._reserved - self._size)
        self._write_all([memoryview(self._held), view[:aligned]])
        self._held = bytearray(view[aligned:])

    def finish(self) -> None:
        self._write_all([memoryview(self._held)])


class FileOutput(AlignedOutput):
    """Fills a regular file that nobody else writes, from its start."""

    def __init__(self, descriptor: int, name: str, *, syncs: bool) -> None:
        super().__init__(descriptor, name)
        self._syncs, self._synced = syncs, 0
        self.expect(sys.maxsize)  # Reserving too much is harmless, since `finish` gives back what was not needed.

    def write(self, data: Buffer | bytes) -> None:
        super().write(data)
        if self._size - self._synced >= SYNC_STEP:
            self._sync()

    def finish(self) -> None:
        super().finish()
        with naming(self.name):
            os.ftruncate(self.descriptor, self._size)
        self._sync()

    def _sync(self) -> None:
        self._synced = self._size
        if self._syncs:
            with naming(self.name):
                os.fsync(self.descriptor)


@contextmanager
def open_output(path: str | None, spill_folder: str) -> Iterator[Output]:
    with ExitStack() as stack:
        if path is None:
            output = (AlignedOutput if os.path.isfile(1) else Output)(1, "standard output")
            stack.callback(output.finish)
            yield output
            return
        try:
            existing = os.open(path, os.O_WRONLY)
        except FileNotFoundError:
            yield stack.enter_context(renamed_into_place(path, None))
            return
        stack.callback(os.close, existing)
        if not stat.S_ISREG(os.fstat(existing).st_mode):
            yield Output(existing, path)
        elif can_be_replaced(path, os.fstat(existing)):
            yield stack.enter_context(renamed_into_place(path, existing))
        else:
            stack.callback(os.close, scratch := open_nameless(spill_folder))
            yield Output(scratch, f"a spill file in {spill_folder}")
            copy_over(scratch, existing, path)


def can_be_replaced(path: str, status: os.stat_result) -> bool:
    """Returns True if another file can take this one's name, owner and group."""
    is_ours = os.geteuid() == 0 or (status.st_uid == os.geteuid() and status.st_gid in [os.getegid(), *os.getgroups()])
    folder = os.path.dirname(os.path.realpath(path))
    return is_ours and os.access(folder, os.W_OK) and not re.fullmatch(DESCRIPTOR_PATH, os.path.abspath(path))


@contextmanager
def renamed_into_place(path: str, existing: int | None) -> Iterator[Output]:
    """Yields an output that becomes `path` on success. `existing` is a descriptor of the file there now, or None."""
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    prefix = f".{name[:60]}.mrcore-"
    with ExitStack() as stack:
        with naming(path):
            if not os.path.basename(path):
                raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
            from mrcore._io.staging import claim_staging, clear_abandoned

            with suppress(PermissionError):
                clear_abandoned(folder, prefix)
            staging, lock = claim_staging(folder, prefix)
            stack.callback(os.close, lock)
            stack.callback(remove_staged, staged := os.path.join(staging, "partial"))
            descriptor = os.open(staged, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666 if existing is None else 0o600)
            stack.callback(os.close, descriptor)
        yield (output := FileOutput(descriptor, path, syncs=existing is not None))
        with naming(path):
            if existing is not None:
                copy_permissions(existing, descriptor)
            output.finish()
            try:
                os.rename(staged, target)
            except OSError as error:
                if existing is None or error.errno != errno.EBUSY:
                    raise
                copy_over(descriptor, existing, path)  # The target is a mount point, as files in containers often are.


def remove_staged(staged: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(staged)
    with suppress(OSError):
        os.rmdir(os.path.dirname(staged))


def copy_permissions(source: int, target: int) -> None:
    status = os.fstat(source)
    with suppress(OSError):  # Not every file system has owners.
        os.fchown(target, status.st_uid, status.st_gid)
    if os.fstat(target).st_mode != status.st_mode:
        os.fchmod(target, stat.S_IMODE(status.st_mode))
    # Not every file system has extended attributes, which hold the access lists.
    with suppress(OSError, AttributeError):
        for name in os.listxattr(source):
            with suppress(OSError):
                os.setxattr(target, name, os.getxattr(source, name))


def copy_over(source: int, target: int, name: str) -> None:
    output = FileOutput(target, name, syncs=True)
    for offset in range(0, os.fstat(source).st_size, MIB):
        output.write(os.pread(source, MIB, offset))
    output.finish()
