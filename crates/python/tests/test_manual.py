"""The code of the manual."""

import os
import re
from pathlib import Path

import pytest


def run_examples(name):
    """The variables that the Python blocks of a page leave."""
    page = (Path(__file__).parents[3] / f"docs/{name}.md").read_text("utf-8")
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert blocks
    variables = {}
    exec("\n".join(blocks), variables)
    return variables


@pytest.mark.parametrize("name", ["python", "labels", "sparse", "parafac2", "cp-regression"])
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(name)


def test_the_worked_examples_give_what_their_page_says(tmp_path, monkeypatch):
    for name in ["amino", "bikes"]:
        folder = Path(os.environ.get("POLYAD_DATA", ""), name).resolve()
        if not folder.is_dir():
            pytest.skip(f"POLYAD_DATA has no folder {name}")
        (tmp_path / name).symlink_to(folder)
    monkeypatch.chdir(tmp_path)
    found = run_examples("multiway")

    amino, truth = found["amino"], found["file"]["y"][4]
    peaks = amino.to_xarray()["factor_1"].idxmax("emission")
    assert list(peaks[found["component"]]) == [358, 305, 286]
    assert found["predicted"] / truth == pytest.approx([1.01, 1.02, 1.13], abs=0.01)

    bikes = found["bikes"]
    assert list(found["busiest_hour"]) == [16, 8, 13]
    assert list(found["weekend_share"].values) == pytest.approx([0.17, 0.02, 0.39], abs=0.01)
    assert list(found["busiest_station"]) == ["Olaf Ryes plass", "Bankplassen", "Rådhusbrygge 4"]
    figures = [bikes.error_, bikes.split_half_, bikes.core_consistency_ / 100]
    assert figures == pytest.approx([0.18, 0.97, 0.47], abs=0.01)
    assert {sample["label"] for sample in bikes.unusual_samples_[:2]} == {"Bankplassen", "Huk"}
