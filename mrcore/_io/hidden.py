"""The names of files that are not read as input, such as a job's _SUCCESS."""

import os
import re
from collections.abc import Collection

SUCCESS = "_SUCCESS"
DESCRIPTION = ".columns.json"  # This file tells what parts do not show. Its dot hides it from `cat out/*`.
COPYING = "._COPYING_"  # Hadoop's shell ends a file's name so until its copy is whole.
MAP_DATA, MAP_INDEXES = "data", {"index", "bloom"}
# Hadoop, Spark, Parquet's writers and Delta Lake keep these beside their data.
BOOKKEEPING = (
    r"_(SUCCESS|temporary|logs|(common_|spark_)?metadata|(started|committed)_(vacuum)?\d+|delta_log|change_data)"
)


def name_of(path: str) -> str:
    return os.path.basename(path.rstrip("/"))


def is_hidden(path: str) -> bool:
    """Tells whether the listing of a folder leaves a name out. The rule is Spark's, which keeps `_day=1`."""
    name = name_of(path)
    return name.startswith(".") or (name.startswith("_") and "=" not in name) or name.endswith(COPYING)


def is_bookkeeping(path: str) -> bool:
    name = name_of(path)
    return name.endswith(COPYING) or (name.startswith("_") and re.fullmatch(BOOKKEEPING, name) is not None)


def is_hidden_from_glob(path: str) -> bool:
    """Tells whether a glob leaves a name out: one that starts with a dot, as in the shell, or a job's bookkeeping."""
    return name_of(path).startswith(".") or is_bookkeeping(path)


def may_be_data(path: str) -> bool:
    """Tells whether a name that was left out may be what the user meant to read."""
    return path.endswith(COPYING) or not is_hidden_from_glob(path)


def is_map_file(names: Collection[str]) -> bool:
    """Tells whether a folder with these names is one of Hadoop's MapFiles, which stands where a part file would."""
    return "index" in names and {name for name in names if not is_hidden(name)} - MAP_INDEXES == {MAP_DATA}
