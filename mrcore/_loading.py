"""Importing a public name only when it is first used, and finding one where an earlier release's pickles seek it."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.machinery import ModuleSpec
from typing import Any

MOVED = {
    "mrcore._native.object_keys": {"_native.keys.py_keys": "desc encode_key decode_key"},
    "mrcore._formats.text": {"_formats.delimited.formats": "Csv Lines Tsv"},
    "mrcore._formats.codecs": {"_io.codecs": "codec_named"},
    "mrcore._jobs.job": {"_jobs.api.job": "Job"},
    "mrcore._jobs.expressions": {"_jobs.plan.expressions": "Aggregate Expression First"},
    "mrcore._jobs.functions": {"_native.rows.named_rows": "make_row", "_jobs.run.functions": "increment"},
    "mrcore._jobs.result": {"_jobs.run.result": "Result"},
    "mrcore._native.keyfields": {"_native.hadoop.keyfields": "KeyFields"},
}


def lazy_names(package: str, modules: Mapping[str, str]) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Makes a package's `__getattr__` and `__dir__`, from its modules and the names that each has."""
    homes = {name: module for module, names in modules.items() for name in names.split()}

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        found = getattr(import_module(f"{package}.{homes[name]}"), name)
        return found if name not in sys.modules[package].__all__ else vars(sys.modules[package]).setdefault(name, found)

    return find, lambda: sys.modules[package].__all__


class MovedModules:
    """An importer that is asked only for modules that do not exist."""

    def find_spec(self, name: str, *where: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None: ...

    def exec_module(self, module: Any) -> None:
        module.__getattr__, _ = lazy_names("mrcore", MOVED[module.__name__])


sys.meta_path.append(MovedModules())
