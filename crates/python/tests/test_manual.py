"""The code of the manual."""

import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("name", ["python", "labels", "sparse"])
def test_the_examples_run(name, tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / f"docs/{name}.md").read_text("utf-8")
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    assert blocks
    exec("\n".join(blocks), {})
