"""Each page's Python examples, run in order. A text block right after one is what it prints."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = ["README.md", *(f"docs/{name}.md" for name in ["batches", "cookbook", "jobs", "keys", "python"])]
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


def test_every_public_name_has_help():
    import mrcore

    assert [name for name in mrcore.__all__ if not getattr(mrcore, name).__doc__] == []
