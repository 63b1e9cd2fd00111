"""A store for fsspec that, like an object store, has no rename and no real folders. bucket:///x is the file /x."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import fsspec


class BucketStore(fsspec.AbstractFileSystem):
    protocol = "bucket"
    root_marker = "/"

    def ls(self, path, detail=True, **options):
        path = Path(self._strip_protocol(path))
        entries = [self.info(str(inner)) for inner in (path.iterdir() if path.is_dir() else [path])]
        return entries if detail else [entry["name"] for entry in entries]

    def info(self, path, **options):
        path = self._strip_protocol(path)
        return {"name": path, "size": os.path.getsize(path), "type": "directory" if os.path.isdir(path) else "file"}

    def _open(self, path, mode="rb", **options):
        if "w" in mode:
            os.makedirs(os.path.dirname(path), exist_ok=True)
        return open(path, mode)

    def cat_file(self, path, start=None, end=None, **options):
        with self.open(path) as file:
            file.seek(start or 0)
            return file.read(-1 if end is None else end - (start or 0))

    def cp_file(self, source, target, **options):
        with self.open(source) as reading, self.open(target, "wb") as writing:
            shutil.copyfileobj(reading, writing)

    def rm_file(self, path):
        with suppress(FileNotFoundError):
            os.rmdir(path) if os.path.isdir(path) else os.remove(path)


fsspec.register_implementation(BucketStore.protocol, BucketStore, clobber=True)
