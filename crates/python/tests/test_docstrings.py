"""Each class's signature and docstring, against the catalog's tables and against a fit."""

import doctest
import inspect
import re

import cases
import numpy as np
import polyad
import pytest
from polyad._docstrings import TABLES
from sklearn.base import clone

CLASSES = sorted({row["class"] for row in TABLES.values()} - {""})
DOCUMENTED = [*CLASSES, "from_table", "khatri_rao", "mode_product", "unfold"]


def section(cls, title):
    """The names that head the entries of one section of a docstring."""
    body = re.search(rf"^{title}\n-+\n(.*?)\n\n", cls.__doc__, re.DOTALL | re.MULTILINE)[1]
    entries = re.findall(r"^(\w+) : .+\n((?:    .+\n?)+)", body, re.MULTILINE)
    for name, text in entries:
        assert re.fullmatch(r"[A-Z`].*\.", " ".join(text.split())), f"{name} needs a sentence"
    return {name for name, _ in entries}


def test_the_package_exports_the_registry():
    assert (
        sorted(name for name in polyad.__all__ if hasattr(getattr(polyad, name), "fit")) == CLASSES
    )


@pytest.mark.parametrize("name", CLASSES)
def test_a_signature_is_its_table(name):
    cls = getattr(polyad, name)
    defaults = {
        key: list(param.default) if isinstance(param.default, tuple) else param.default
        for key, param in inspect.signature(cls).parameters.items()
    }
    assert defaults == {row["name"]: row["default"] for row in cls._parameter_table()}
    assert section(cls, "Parameters") == defaults.keys()


@pytest.mark.parametrize("case", cases.CASES, ids=lambda case: type(case[0]).__name__)
def test_every_fitted_attribute_is_documented_and_every_documented_one_exists(case):
    estimator, data, *_ = case
    model = clone(estimator).fit(*data)
    fitted = {name for name in dir(model) if re.fullmatch(r"[a-z]\w*[a-z]_", name)}
    documented = section(type(model), "Attributes")
    assert fitted <= documented
    optional = re.findall(r"^(\w+) : .*, optional$", type(model).__doc__, re.MULTILINE)
    assert documented - fitted <= {"n_features_in_", "feature_names_in_", *optional}


@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_example_runs(name):
    parser, runner = doctest.DocTestParser(), doctest.DocTestRunner()
    text = inspect.getdoc(getattr(polyad, name))
    outcome = runner.run(parser.get_doctest(text, {"np": np, "polyad": polyad}, name, None, 0))
    assert outcome.attempted > 0 and outcome.failed == 0
