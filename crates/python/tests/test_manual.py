"""Runs the manual: each page's Python and shell blocks in order, in a folder of its own.

The folder has a link to each data set. An `output` block lists lines that the block before it
prints. With `POLYAD_REDRAW=1`, the pictures that a page draws replace those in `docs/pictures`.
"""

import contextlib
import io
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[3] / "docs"
BLOCK = re.compile(r"^```(python|sh|output)\n(.*?)^```", re.DOTALL | re.MULTILINE)
NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")
# The shell blocks of these pages are `cargo` commands, which CI runs by itself.
ABOUT_THE_PROJECT = {"architecture", "performance", "reproduce"}
PAGES = sorted(
    page.stem
    for page in DOCS.glob("*.md")
    if page.stem not in ABOUT_THE_PROJECT and BLOCK.search(page.read_text("utf-8"))
)


def link_data(code):
    """Links the data sets that `code` reads into this folder, or skips if one is not at hand."""
    listed = re.findall(r"^\| `([a-z-]+)` \|", (DOCS / "reproduce.md").read_text("utf-8"), re.M)
    for name in {*listed, "bikes"}:
        if re.search(rf"(?<![\w/.-]){name}/", code):
            folder = Path(os.environ.get("POLYAD_DATA", ""), name).resolve()
            if not folder.is_dir():
                pytest.skip(f"POLYAD_DATA has no folder {name}")
            Path(name).symlink_to(folder)


def run_shell(code):
    command = os.environ.get("POLYAD_COMMAND")
    if not command:
        pytest.skip("POLYAD_COMMAND does not name the command")
    path = os.pathsep.join([str(Path(command).resolve().parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-e", "-c", code],
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert done.returncode == 0, f"{code}\n{done.stdout}"
    return done.stdout


def run_python(code, variables):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, variables)
    return printed.getvalue()


def reads_alike(shown, printed):
    """Whether two lines have the same words, and numbers within 2%, since processors differ."""
    shown = NUMBER.split(" ".join(shown.split()))
    printed = NUMBER.split(" ".join(printed.split()))
    if shown[::2] != printed[::2]:
        return False
    numbers = [float(number) for number in printed[1::2]]
    return [float(number) for number in shown[1::2]] == pytest.approx(numbers, rel=0.02, abs=1e-9)


def check_output(shown, printed):
    lines = iter(printed.splitlines())
    for line in shown.splitlines():
        if line.strip() not in ("", "..."):
            assert any(reads_alike(line, other) for other in lines), f"{line!r} in\n{printed}"


def run_page(name):
    """Runs a page in the current folder, and returns the variables of its Python blocks."""
    page = (DOCS / f"{name}.md").read_text("utf-8")
    blocks = BLOCK.findall(page)
    link_data("\n".join(code for _, code in blocks))
    variables = {}
    printed = ""
    for language, code in blocks:
        if language == "output":
            check_output(code, printed)
        elif language == "sh":
            printed = run_shell(code)
        else:
            printed = run_python(code, variables)
    for picture in re.findall(r"\]\(pictures/([^)]+)\)", page):
        assert Path(picture).is_file(), f"no example of the page draws {picture}"
        if os.environ.get("POLYAD_REDRAW"):
            shutil.copy(picture, DOCS / "pictures")
    return variables


def test_a_wrong_figure_or_word_is_noticed():
    check_output("error 0.250\n...\nrank 3", "error  0.251\nsweeps 9\nrank 3")
    for shown in ["error 0.27", "loss 0.25", "rank 3\nerror 0.25"]:
        with pytest.raises(AssertionError):
            check_output(shown, "error 0.25\nrank 3")


@pytest.mark.parametrize("name", [name for name in PAGES if name != "multiway"])
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_page(name)


def test_the_worked_examples_give_what_their_page_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = run_page("multiway")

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
