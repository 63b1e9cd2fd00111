"""Reading one version of a file.

A job may have thousands of inputs and several processes, so it opens a file anew for each split. Each read is therefore
checked against the version that the job first saw. A file that has only grown passes, and is read to its earlier size.
"""

from __future__ import annotations

import io
import os
import time
from binascii import crc32
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mrcore._tuples import NamedTuple
from mrcore.errors import InputError

SAMPLE_SIZE = 4 << 10
APPEND_SECONDS = 0.05  # An append changes a file's time just before its size, which follows within this time.


class Version(NamedTuple):
    size: int
    inode: int = 0
    modified: object = None  # This is a time, or a store's tag for the contents.
    changed: int = 0  # This is the time of the inode's last change, which no program can set back.
    sample: int | None = None  # Once the file has been opened, this is a checksum of a few of its blocks.

    @classmethod
    def of(cls, status: os.stat_result) -> Version:
        return cls(status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)

    def may_be_start_of(self, now: Version) -> bool:
        """Tells whether the file is `now` either this same version, or this version with more bytes appended."""
        if now.size != self.size:
            return now.size > self.size and now.inode == self.inode
        # Some file systems number their inodes anew on each machine.
        return now.modified == self.modified and (now.inode == self.inode or now.changed == self.changed)


class FoundPath(str):
    """A file's path or URL, with the version that the job is to read. A pipe has none."""

    __slots__ = ("version",)  # A job may have a million paths.

    def __init__(self, path: str) -> None:
        self.version: Version | None = None


class VersionReader(io.RawIOBase):
    """A reader of one version of a file, at any offset. A subclass says how to get at the file."""

    def __init__(self, name: str, version: Version) -> None:
        self.name, self.version, self._at = name, version, 0

    def current_version(self) -> Version:
        raise NotImplementedError

    def read_at(self, offset: int, out: memoryview) -> int:
        raise NotImplementedError

    def sampled_offsets(self) -> list[int]:
        last = max(self.version.size - SAMPLE_SIZE, 0)
        return sorted({0, last // 2, last})

    def pin(self) -> Version:
        """Settles the version as the file is first opened. Nothing has been read, so it may have grown until now."""
        if self.version.sample is None:
            self.version = self._check_status()
            self.version = self.version._replace(sample=self._sample())
        return self.version

    def check(self) -> None:
        """Raises InputError unless what has been read so far is of the right version."""
        is_untouched = self._check_status() == self.version._replace(sample=None)
        if not is_untouched and self.version.sample not in (None, self._sample()):
            raise self.changed()

    @contextmanager
    def checked(self) -> Iterator[None]:
        """Checks the version after a block that reads, even if the block fails: a change of the file may be why."""
        try:
            yield
        except Exception:
            self.check()
            raise
        self.check()

    def changed(self, how: str = "was replaced or rewritten") -> InputError:
        return InputError(f"{self.name}: the file {how} while it was being read; run the job again, or on a copy")

    def _check_status(self) -> Version:
        if not self.version.may_be_start_of(now := self.current_version()):
            time.sleep(APPEND_SECONDS)
            now = self.current_version()
        if now.size < self.version.size and now.inode == self.version.inode:
            raise self.changed("shrank")
        if not self.version.may_be_start_of(now):
            raise self.changed()
        return now

    def _sample(self) -> int:
        checksum, block = 0, memoryview(bytearray(min(SAMPLE_SIZE, self.version.size)))
        for offset in self.sampled_offsets():
            checksum = crc32(block[: self.read_at(offset, block)], checksum)
        return checksum

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._at, os.SEEK_END: self.version.size}[whence]
        return self._at

    def readinto(self, out: Any) -> int:
        """Reads on, and checks the version at the file's end, so that a changed file never seems to end normally."""
        if not (room := memoryview(out)[: max(self.version.size - self._at, 0)]):
            return 0
        size = self.read_at(self._at, room)
        self._at += size
        if not size or self._at == self.version.size:
            self.check()
        return size


class LocalFile(VersionReader):
    def __init__(self, name: str, version: Version, file: Any) -> None:
        """Borrows `file`, which is anything with a `fileno`."""
        super().__init__(name, version)
        self._descriptor: int = file.fileno()

    def fileno(self) -> int:
        return self._descriptor

    def current_version(self) -> Version:
        return Version.of(os.fstat(self._descriptor))

    def read_at(self, offset: int, out: memoryview) -> int:
        return os.preadv(self._descriptor, [out], offset)
