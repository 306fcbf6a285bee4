"""The catalog's tables, and the sections of a docstring that come from them."""

from __future__ import annotations

import inspect
import json
import textwrap
from typing import Any

from . import _polyad

# For each estimator's name: its class, its command, its parameters and its attributes.
TABLES: dict[str, dict[str, Any]] = json.loads(_polyad.estimators())

SHARED_ATTRIBUTES = {
    "mode_names_ : list of str or None": "The name of each mode of the training data.",
    "mode_labels_ : list of ndarray or None": (
        "The labels along each mode, to which later data is aligned. Only a decomposition "
        "keeps the labels of its samples."
    ),
    "report_ : dict": "What the fit chose and measured, as `polyad fit --json` prints it.",
    "n_features_in_ : int": "The size of mode 1 of the training data, if that was an array.",
    "feature_names_in_ : ndarray of str": "The column names, if the training data had any.",
}


def _parameter(param: dict[str, Any]) -> tuple[str, str]:
    kind, text, default = param["kind"], param["help"], param["default"]
    if param["unset"]:
        kind += " or None"
        text += f" None means: {param['unset']}."
    spelt = json.dumps(default) if isinstance(default, str) else repr(default)
    return f"{param['name']} : {kind}, default={spelt}", text


def _section(title: str, entries: dict[str, str]) -> str:
    lines = [title, "-" * len(title)]
    for head, text in entries.items():
        lines += [head, textwrap.fill(text, 88, initial_indent="    ", subsequent_indent="    ")]
    return "\n".join(lines)


def documented(
    docstring: str, params: list[dict[str, Any]], attributes: list[dict[str, Any]]
) -> str:
    """`docstring` with Parameters and Attributes, in NumPy's style, before its Examples."""
    summary, heading, examples = inspect.cleandoc(docstring).partition("\n\nExamples\n")
    fitted = {f"{row['name']} : {row['kind']}": row["help"] for row in attributes}
    sections = [
        summary,
        _section("Parameters", dict(map(_parameter, params))),
        _section("Attributes", fitted | SHARED_ATTRIBUTES),
    ]
    return "\n\n".join(sections) + heading + examples
