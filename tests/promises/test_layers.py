"""Each folder of ext/ depends only on those before it. `make lint` checks the Python packages in the same way."""

import re
from pathlib import Path

EXT = Path(__file__).parents[2] / "ext"
LAYERS = ["base", "values", "keys", "sort", "rows", "text", "json", "columns", "printing"]
LAYERS += ["pairs", "lines", "hadoop", "mrjob"]


def test_no_extension_reaches_up():
    assert sorted(path.name for path in EXT.iterdir()) == sorted(LAYERS)
    for path in EXT.glob("*/*"):
        text, allowed = path.read_text(), LAYERS[: LAYERS.index(path.parent.name) + 1]
        modules = re.findall(r"(?:from|import) mrcore\.?(?:_native\.)?(\w*)", text)
        headers = re.findall(r'(?:#include|extern from) "(\w+)/', text)
        assert {*modules, *headers} <= {*allowed, "errors"}, path
