"""The code of the manual."""

import re
from pathlib import Path


def test_the_examples_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs/python.md").read_text("utf-8")
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    assert blocks
    exec("\n".join(blocks), {})
