"""The compiled modules, whose sources are in ext/. They share one library, since each library is slow to load."""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, ModuleSpec

LIBRARY = os.path.join(__path__[0], "library" + EXTENSION_SUFFIXES[0])


class InLibrary:
    """Finds the modules of this package's layers that have no Python source."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        layer, _, module = name.rpartition(".")
        if not (path and layer.startswith(f"{__name__}.")) or os.path.exists(f"{path[0]}/{module}.py"):
            return None
        return ModuleSpec(name, ExtensionFileLoader(name, LIBRARY), origin=LIBRARY)


sys.meta_path.insert(0, InLibrary)
