"""Each page's Python examples, run in order. A text block right after one is what it prints."""

import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MANUAL = ["batches", "cookbook", "jobs", "joins", "keys", "python", "tables"]
PAGES = ["README.md", *(f"docs/{name}.md" for name in MANUAL)]
EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


@pytest.mark.parametrize("page", PAGES)
def test_examples(page, tmp_path):
    examples = EXAMPLE.findall((ROOT / page).read_text())
    program = "".join(f"{code}print(end='\\f')\n" for code, _ in examples)
    run = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert examples
    assert run.returncode == 0, run.stderr
    for (_, expected), printed in zip(examples, run.stdout.split("\f"), strict=False):
        assert printed == (expected or printed)


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


@pytest.mark.parametrize("package", ["mrcore", "mrcore.hadoop", "mrcore.jobs", "mrcore.mrjob", "mrcore.spark"])
def test_every_public_name_has_help_and_is_in_the_reference(package):
    module, reference = import_module(package), (ROOT / "docs/reference.md").read_text()
    assert [name for name in module.__all__ if not getattr(module, name).__doc__] == []
    assert [name for name in module.__all__ if not re.search(rf"`{name}[`(]", reference)] == []
