"""The files and folders that are no input, by Hadoop's rules."""

import os
from collections.abc import Collection

MAP_DATA, MAP_INDEXES = "data", {"index", "bloom"}


def is_hidden(path: str) -> bool:
    return os.path.basename(path.rstrip("/")).startswith(("_", "."))


def is_hidden_from(pattern: str, match: str) -> bool:
    """Tells whether a glob's match is hidden, or lies in a hidden folder that the glob does not itself spell."""
    from fnmatch import fnmatchcase

    spelled = list(filter(is_hidden, pattern.split("/")))
    folders = filter(is_hidden, match.split("/")[:-1])
    return is_hidden(match) or not all(
        any(name == one or fnmatchcase(name, one) for one in spelled) for name in folders
    )


def is_map_file(names: Collection[str]) -> bool:
    """Tells whether a folder with these names is one of Hadoop's MapFiles, which stands where a part file would."""
    return "index" in names and {name for name in names if not is_hidden(name)} - MAP_INDEXES == {MAP_DATA}
