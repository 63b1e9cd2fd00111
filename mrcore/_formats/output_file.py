"""Where the result goes. A regular file changes only once the result is whole."""

from __future__ import annotations

import errno
import os
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from mrcore._engine.budget import KIB, MIB
from mrcore._engine.store import open_nameless
from mrcore._formats.staging import claim_staging, clear_abandoned
from mrcore._native.memory import Buffer

ALIGNMENT = 256 * KIB  # the page cache takes whole, aligned stretches a third faster than others
SYNC_STEP = 128 * MIB  # no signal interrupts a sync, so none may have much to do
DESCRIPTOR_PATH = r"/dev/(stdout|stderr|fd/\d+)|/proc/.*"


class Output:
    """Borrows its descriptor."""

    def __init__(self, descriptor: int, name: str, *, syncs: bool = False) -> None:
        self.descriptor, self.name, self._syncs = descriptor, name, syncs
        self._unsynced = 0

    def write(self, data: Buffer | bytes) -> None:
        view = memoryview(data)
        self._unsynced += len(view)
        with naming(self.name):
            while view:
                view = view[os.write(self.descriptor, view) :]
        if self._unsynced >= SYNC_STEP:
            self.sync()

    def sync(self) -> None:
        self._unsynced = 0
        if self._syncs:
            with naming(self.name):
                os.fsync(self.descriptor)


@contextmanager
def open_output(path: str | None, spill_folder: str) -> Iterator[Output]:
    if path is None:
        yield Output(1, "standard output")
        return
    with ExitStack() as stack:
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
    """Whether another file can take its name, its owner and its group."""
    is_ours = os.geteuid() == 0 or (status.st_uid == os.geteuid() and status.st_gid in [os.getegid(), *os.getgroups()])
    folder = os.path.dirname(os.path.realpath(path))
    return is_ours and os.access(folder, os.W_OK) and not re.fullmatch(DESCRIPTOR_PATH, os.path.abspath(path))


@contextmanager
def renamed_into_place(path: str, existing: int | None) -> Iterator[Output]:
    """`existing` is a descriptor of the file that is there now."""
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    prefix = f".{name[:60]}.mrcore-"
    with ExitStack() as stack:
        with naming(path):
            if not os.path.basename(path):
                raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
            with suppress(PermissionError):
                clear_abandoned(folder, prefix)
            staging, lock = claim_staging(folder, prefix)
            stack.callback(os.close, lock)
            stack.callback(remove_staged, staged := os.path.join(staging, "partial"))
            descriptor = os.open(staged, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666 if existing is None else 0o600)
            stack.callback(os.close, descriptor)
        yield (output := Output(descriptor, path, syncs=existing is not None))
        with naming(path):
            if existing is not None:
                copy_permissions(existing, descriptor)
            output.sync()
            try:
                os.rename(staged, target)
            except OSError as error:
                if existing is None or error.errno != errno.EBUSY:
                    raise
                copy_over(descriptor, existing, path)  # it is a mount point, as files in containers often are


def remove_staged(staged: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(staged)
    with suppress(OSError):
        os.rmdir(os.path.dirname(staged))


def copy_permissions(source: int, target: int) -> None:
    status = os.fstat(source)
    with suppress(OSError):  # not every file system has owners
        os.fchown(target, status.st_uid, status.st_gid)
    if os.fstat(target).st_mode != status.st_mode:
        os.fchmod(target, stat.S_IMODE(status.st_mode))
    with suppress(OSError, AttributeError):  # nor extended attributes, where access lists are kept
        for name in os.listxattr(source):
            with suppress(OSError):
                os.setxattr(target, name, os.getxattr(source, name))


def copy_over(source: int, target: int, name: str) -> None:
    output = Output(target, name, syncs=True)
    size = os.fstat(source).st_size
    for offset in range(0, size, MIB):
        output.write(os.pread(source, MIB, offset))
    os.ftruncate(target, size)
    output.sync()


@contextmanager
def naming(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, name) from None
