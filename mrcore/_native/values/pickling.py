"""Pickling of the values that have no native form."""

import io
import marshal
import pickle
from functools import cache, lru_cache
from importlib import import_module
from types import CodeType
from typing import Any

library = "cloudpickle"
load_value = pickle.loads
load_shared = lru_cache(1024)(pickle.loads)  # This is for what many cells have in common, and nobody changes.


def dump_value(value: object) -> bytes:
    try:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, AttributeError):
        return dump_with_code(value)


def dump_with_code(value: Any) -> bytes:
    """Pickles a value that may hold lambdas, or classes that another process could not import."""
    dump_with_code_to(data := io.BytesIO(), value)
    return data.getvalue()


def dump_with_code_to(file: Any, value: Any) -> None:
    code_pickler(library)(file, pickle.HIGHEST_PROTOCOL).dump(value)


def use_library(name: str) -> None:
    """Each copy of cloudpickle knows only the classes that it has brought here, so the same one must pass them on."""
    global library
    library = name


@cache
def code_pickler(library: str) -> type[pickle.Pickler]:
    class CodePickler(import_module(library).CloudPickler):  # type: ignore[misc]
        def reducer_override(self, value: Any) -> Any:
            # cloudpickle drops the names of source files, which a traceback needs.
            if isinstance(value, CodeType):
                return marshal.loads, (marshal.dumps(value),)
            return super().reducer_override(value)

    return CodePickler
