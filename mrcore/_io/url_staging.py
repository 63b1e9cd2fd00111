"""Output folders on stores that may have no rename. There the mark of whole output is _SUCCESS, written last."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from posixpath import basename, split
from typing import Any

from mrcore._io.staging import JOB_FILE, SUCCESS
from mrcore._io.urls import beside, is_url, resolve
from mrcore.errors import OutputError

MANIFEST = "_manifest.json"
MOVERS = 16  # Moves run side by side, because each may be a copy inside the store.


@contextmanager
def staged_url(output: str, overwrite: bool, inputs: Iterable[str]) -> Iterator[str]:
    """Yields the URL of a folder to write parts in. `output` is not touched until the block has succeeded."""
    system, target = resolve(output)
    parent, name = split(target := target.rstrip("/"))
    # fsspec would take those characters for a glob when it moves and removes.
    if not parent or re.search(r"[*?[]", target):
        raise OutputError(f"{output}: name a folder inside the store, without * ? or [")
    if old_files(system, output, target, overwrite):
        for path in filter(is_url, inputs):
            if path.startswith(beside(output, target) + "/"):
                raise OutputError(f"{output} holds the input {path}, so it will not be replaced")
    staging = f"{parent.rstrip('/')}/.{name[:60]}.mrcore-{os.urandom(6).hex()}"
    system.makedirs(staging, exist_ok=True)
    try:
        yield beside(output, staging)
        old = old_files(system, output, target, overwrite)
    except BaseException:
        discard(system, staging)
        raise
    try:
        commit(system, staging, target, old)
    except Exception as error:
        kept = beside(output, staging)
        raise OutputError(f"{output} is incomplete, and the parts that it lacks are in {kept}: {error}") from error
    discard(system, staging)


def choose_parts(staging: str, files: Mapping[str, str]) -> None:
    """Has the commit take each part from the file named for it in `staging`, and no other. That spares a move."""
    system, path = resolve(staging)
    system.pipe_file(f"{path}/{MANIFEST}", json.dumps(files).encode())


def old_files(system: Any, shown: str, target: str, overwrite: bool) -> list[str]:
    """Returns the files that the new output will replace, with _SUCCESS first. Raises OutputError if it may not."""
    system.invalidate_cache()
    if not system.exists(target):
        return []
    if not overwrite:
        raise OutputError(f"{shown} already exists; choose another folder, or replace it with --overwrite")
    paths = files_under(system, target)
    names = [path.removeprefix(target + "/") for path in paths]
    if names and not (SUCCESS in names and all(re.fullmatch(f"([^/]+=[^/]*/)*{JOB_FILE}", name) for name in names)):
        raise OutputError(f"{shown} is not a job's output folder, so it will not be replaced")
    return sorted(paths, key=lambda path: basename(path) != SUCCESS)


def commit(system: Any, staging: str, target: str, old: list[str]) -> None:
    from concurrent.futures import ThreadPoolExecutor

    if system.exists(manifest := f"{staging}/{MANIFEST}"):
        parts = json.loads(system.cat_file(manifest))
    else:
        parts = {(name := path.removeprefix(staging + "/")): name for path in files_under(system, staging)}
    for path in old:
        system.rm(path)
    for folder in {target, *(split(f"{target}/{name}")[0] for name in parts)}:
        system.makedirs(folder, exist_ok=True)
    with ThreadPoolExecutor(MOVERS) as pool:
        list(pool.map(lambda name: system.mv(f"{staging}/{parts[name]}", f"{target}/{name}"), parts))
    system.pipe_file(f"{target}/{SUCCESS}", b"")


def files_under(system: Any, folder: str) -> list[str]:
    return [path for path in system.find(folder) if not path.endswith("/")]


def discard(system: Any, folder: str) -> None:
    with suppress(OSError):
        system.invalidate_cache()
        system.rm(folder, recursive=True)


@contextmanager
def staged_file(url: str) -> Iterator[str]:
    """Gives a hidden URL to write a file at, which takes the place of `url` if the block succeeds."""
    system, target = resolve(url)
    parent, name = split(target)
    if not parent or not name or re.search(r"[*?[]", target):
        raise OutputError(f"{url}: name a file inside the store, without * ? or [")
    staging = f"{parent.rstrip('/')}/.{name[:60]}.mrcore-{os.urandom(6).hex()}"
    system.makedirs(staging, exist_ok=True)
    try:
        yield beside(url, f"{staging}/partial")
        system.mv(f"{staging}/partial", target)
    finally:
        discard(system, staging)
