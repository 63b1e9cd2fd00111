"""Files named by a path or by a URL. URLs go through fsspec, which is imported only when there is one."""

from __future__ import annotations

import io
import os
import re
from typing import Any, BinaryIO

from mrcore._io.failures import naming_url
from mrcore._io.hidden import is_hidden, is_hidden_from, is_map_file
from mrcore._io.hive import below, is_level
from mrcore.errors import InputError, JobError

READ_AHEAD = 2 << 20  # Reads are large, because each read of a store is a request.
IN_MEMORY = "memory://"
WHOLE_STORES = r"(s3a?|gc?s|abfss?|az|hdfs|https?|memory)://"  # These are never inside another store.


def is_url(path: str) -> bool:
    return "://" in path and re.match(r"[A-Za-z][\w+.-]*(://|::)", path) is not None


def resolve(url: str) -> tuple[Any, str]:
    """Returns the URL's file system, and its path there."""
    try:
        from fsspec.core import url_to_fs
    except ImportError:
        raise JobError(f"{url}: URLs need fsspec; install it with: pip install fsspec") from None
    try:
        if "::" in url and not chain_of(url)[1]:
            system = url_to_fs(url.partition("::")[0])[0]
            return system, system._strip_protocol(url)
        system, path = url_to_fs(url)
    except (ImportError, ValueError, OSError) as error:  # These name a missing library or an unknown protocol.
        raise JobError(f"{url}: {str(error).partition(chr(10))[0]}") from None
    return system, path


def chain_of(url: str) -> tuple[str, str]:
    """Cuts a chain such as zip://a.csv::s3://b/all.zip before its first ::, unless that is only part of a name."""
    first, mark, rest = url.partition("::")
    return (url, "") if re.match(WHOLE_STORES, first) else (first, mark + rest)


def simplified(path: str) -> str:
    """Returns a file:// URL as a plain path, and anything else as it is."""
    return resolve(path)[1] if path.startswith("file://") else path


def absolute(path: str) -> str:
    """Returns a name that holds in any working folder."""
    return path if is_url(path) else os.path.join(os.getcwd(), path)


def find_urls(pattern: str) -> list[str]:
    """Returns the files that a file's, a folder's or a glob's URL stands for, by the same rules as for paths."""
    system, path = resolve(pattern)
    system.invalidate_cache()  # An earlier job's listing may be out of date.
    with naming_url(pattern):
        matches = matches_of(system, path)
        if not matches:
            raise InputError(f"{pattern}: no such file or folder")
        files = []
        for match, details in matches.items():
            if details["type"] != "directory":
                files += [] if match != path and match.endswith("/") else [beside(pattern, match)]
            elif "**" not in path:
                files += urls_in(system, match, pattern)
        return [pattern] if path in matches and matches[path]["type"] != "directory" else files


def matches_of(system: Any, path: str) -> dict[str, Any]:
    try:
        return {path: system.info(path)}
    except FileNotFoundError:
        found = system.glob(path, detail=True) if re.search(r"[*?[]", path) else {}
        return {match: found[match] for match in sorted(found) if not is_hidden_from(path, match)}


def urls_in(system: Any, folder: str, pattern: str) -> list[str]:
    files = []
    for name, entry in visible({entry["name"]: entry for entry in system.ls(folder, detail=True)}).items():
        if name.rstrip("/") == folder.rstrip("/"):  # Some stores list a folder's own marker.
            continue
        if entry["type"] != "directory":
            files += [] if name.endswith("/") else [beside(pattern, name)]
        elif is_level(name):
            files += [below(name, url) for url in urls_in(system, name, pattern)]
        elif is_map_file([os.path.basename(inner) for inner in system.ls(name, detail=False)]):
            files += urls_in(system, name, pattern)
        else:
            inner, outer = beside(pattern, name), beside(pattern, folder)
            raise InputError(f"{inner} is a folder inside an input folder; name it as an input, or use {outer}/**")
    return files


def make_folders(path: str) -> None:
    system, inner = resolve(path) if is_url(path) else (os, path)
    if not is_url(path) or inner.startswith("/"):  # In a bucket there are none, and this would make the bucket.
        system.makedirs(inner, exist_ok=True)


def visible(entries: dict[str, Any]) -> dict[str, Any]:
    return {name: entries[name] for name in sorted(entries) if not is_hidden(name)}


def beside(url: str, path: str) -> str:
    """Returns the URL of another path in the same file system. fsspec's own way to make one forgets the host."""
    system, own = resolve(url)
    first, rest = chain_of(url)
    first, own = first.rstrip("/"), own.rstrip("/")
    first = first.removesuffix(own) + path if own and first.endswith(own) else system.unstrip_protocol(path)
    return first + rest


def url_size(url: str) -> int:
    system, path = resolve(url)
    with naming_url(url):
        size = system.size(path)
    if size is None:
        raise InputError(f"{url}: its store does not tell its size; copy it to a file first")
    return int(size)


def open_to_read(path: str, buffer_size: int = READ_AHEAD) -> io.BufferedReader:
    """Opens a path or a URL. For a URL, `buffer_size` is the least that one request asks for."""
    if is_url(path):
        return io.BufferedReader(StoredFile(path), buffer_size)
    return io.BufferedReader(io.FileIO(path))


def create(path: str) -> BinaryIO:
    if not is_url(path):
        return open(path, "wb", buffering=0)
    system, inner = resolve(path)
    file: BinaryIO = system.open(inner, "wb")
    return file


class StoredFile(io.RawIOBase):
    """Reads a URL by byte ranges. A store's own file may read far past the budget, or be shared between threads."""

    def __init__(self, url: str) -> None:
        self._system, self._path = resolve(url)
        self._url, self._size, self._at = url, url_size(url), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._at, os.SEEK_END: self._size}[whence]
        return self._at

    def readinto(self, out: Any) -> int:
        stop = min(self._at + len(out), self._size)
        with naming_url(self._url):
            data = self._system.cat_file(self._path, start=self._at, end=stop) if self._at < stop else b""
        if len(data) > max(stop - self._at, 0):
            if len(data) != self._size or self._size > READ_AHEAD:
                raise InputError(f"{self._url}: its server does not give parts of a file; download it first")
            data = data[self._at : stop]
        out[: len(data)] = data
        self._at += len(data)
        return len(data)


def local_path(uri: str) -> str:
    if remote := re.match(r"(?!file:)\w+://", uri):
        raise JobError(f"{uri}: {remote[0]} is not supported; copy the data to this machine")
    return without_file_scheme(uri)


def without_file_scheme(uri: str) -> str:
    return re.sub(r"^file:(//(localhost)?)?(?=/)", "", uri)
