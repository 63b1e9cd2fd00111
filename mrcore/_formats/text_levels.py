"""Folders such as `version=3.10`, whose names a job made from text that would read back as another type.

The output's hidden description lists such columns. Any other folder's names get their type from their values.
"""

import json
import os
from collections.abc import Collection, Sequence
from contextlib import suppress

from mrcore._formats.conventions import Conventions
from mrcore._formats.headerless_parts import LARGEST_DESCRIPTION, output_folder
from mrcore._formats.inference import conclude, evidence_of
from mrcore._io.files import open_input
from mrcore._io.hidden import DESCRIPTION
from mrcore._io.hive import levels_in

KEY = "text folders"


def with_text_levels(description: bytes, texts: Collection[str], parts: Sequence[str]) -> bytes:
    """Adds those of the columns of `texts` that do not show their type in the paths of the `parts`."""
    levels = {level for part in parts for level in levels_in(part.split("/")[:-1])}
    if not (unclear := [name for name in texts if hides_text({value for own, value in levels if own == name})]):
        return description
    return json.dumps({"version": 1, **json.loads(description or b"{}"), KEY: unclear}).encode()


def hides_text(values: Collection[str | None]) -> bool:
    evidence = evidence_of(values, Conventions(), takes_words=False)
    return conclude(evidence, Conventions(), True).kind not in ("text", "null")


def text_levels_of(parts: Sequence[str]) -> set[str]:
    """Returns the columns that the descriptions of these parts' outputs list."""
    names = set[str]()
    for folder in set(map(output_folder, set(map(os.path.dirname, parts)))):
        with suppress(FileNotFoundError), open_input(os.path.join(folder, DESCRIPTION)) as file:
            names.update(json.loads(file.head(LARGEST_DESCRIPTION)).get(KEY, ()))
    return names
