"""Output folders, which are written under a hidden name and appear by one rename."""

from __future__ import annotations

import errno
import fcntl
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from mrcore._formats.urls import is_url, simplified
from mrcore.errors import OutputError

SUCCESS = "_SUCCESS"
JOB_FILE = r"\.?(_SUCCESS|part-([mr]-)?\d+)(\.\w+)*"
AT_FDCWD, RENAME_EXCHANGE = -100, 2


@contextmanager
def staged_folder(output: str | os.PathLike[str], overwrite: bool, inputs: Iterable[str] = ()) -> Iterator[str]:
    """A folder to write parts in. If the block succeeds it gains _SUCCESS and becomes `output`; if not, it goes."""
    shown = simplified(os.fspath(output))
    if is_url(shown):
        from mrcore._formats.url_staging import staged_url

        with staged_url(shown, overwrite, inputs) as staging:
            yield staging
        return
    target = os.path.realpath(shown)
    check_target(shown, target, overwrite, inputs)
    parent, name = os.path.split(target)
    prefix = f".{name[:60]}.mrcore-"
    try:
        os.makedirs(parent, exist_ok=True)
        clear_abandoned(parent, prefix)
        staging, lock = claim_staging(parent, prefix)
    except OSError as error:
        raise OSError(error.errno, f"cannot create {shown}: {error.strerror}") from None
    try:
        yield staging
        with open(os.path.join(staging, SUCCESS), "wb"):
            pass
        check_target(shown, target, overwrite, ())
        commit(staging, target)
    finally:
        remove_folder(staging)
        os.close(lock)


def check_target(shown: str, target: str, overwrite: bool, inputs: Iterable[str]) -> None:
    if not os.path.lexists(target):
        return
    if not overwrite:
        raise OutputError(f"{shown} already exists; choose another folder, or replace it with --overwrite")
    for path in inputs:
        if os.path.commonpath([os.path.realpath(path), target]) == target:
            raise OutputError(f"{shown} holds the input {path}, so it will not be replaced")
    if not is_job_output(target):
        raise OutputError(f"{shown} is not a job's output folder, so it will not be replaced")


def is_job_output(path: str) -> bool:
    """Or an empty folder, with nothing to lose."""
    if not os.path.isdir(path):
        return False
    names = os.listdir(path)
    is_ours = all(re.fullmatch(JOB_FILE, name) and os.path.isfile(os.path.join(path, name)) for name in names)
    return is_ours and (SUCCESS in names or not names)


def claim_staging(parent: str, prefix: str) -> tuple[str, int]:
    """A new folder, and a lock on it that tells other runs it is in use."""
    while True:
        os.mkdir(staging := os.path.join(parent, prefix + os.urandom(6).hex()))
        with suppress(FileNotFoundError):  # another run cleared it before it was locked
            lock = os.open(staging, os.O_RDONLY)
            with suppress(OSError):  # where nothing can be locked, nothing is cleared either
                fcntl.flock(lock, fcntl.LOCK_EX)
            if os.path.exists(staging):
                return staging, lock
            os.close(lock)


def clear_abandoned(parent: str, prefix: str) -> None:
    """Removes what killed runs left: staging that nobody holds a lock on."""
    for name in os.listdir(parent):
        if name.startswith(prefix):
            with suppress(OSError), opened(os.path.join(parent, name), os.O_DIRECTORY | os.O_NOFOLLOW) as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                remove_folder(os.path.join(parent, name))


def commit(staging: str, target: str) -> None:
    """Afterwards `staging` is gone, or holds the output that was replaced."""
    if not os.path.lexists(target):
        os.rename(staging, target)
        return
    for name in [*os.listdir(staging), "."]:
        with opened(os.path.join(staging, name)) as descriptor:
            os.fsync(descriptor)
    if exchange(staging, target):
        return
    # Not under the staging prefix: until the second rename this is the only copy, which no later run may clear.
    aside = f"{target}.replaced-{staging[-12:]}"
    os.rename(target, aside)
    try:
        os.rename(staging, target)
    except BaseException:
        os.rename(aside, target)
        raise
    remove_folder(aside)


def exchange(first: str, second: str) -> bool:
    """Swaps two names at once. False where the system or the file system cannot."""
    import ctypes

    rename = getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)
    if rename is None:
        return False
    if rename(AT_FDCWD, os.fsencode(first), AT_FDCWD, os.fsencode(second), RENAME_EXCHANGE) == 0:
        return True
    if (code := ctypes.get_errno()) not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
        raise OSError(code, os.strerror(code), second)
    return False


def remove_folder(path: str) -> None:
    if os.path.exists(path):
        import shutil

        shutil.rmtree(path, ignore_errors=True)


@contextmanager
def opened(path: str, flags: int = 0) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | flags)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
