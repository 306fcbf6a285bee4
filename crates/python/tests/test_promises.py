"""Every flag, argument, method and fitted attribute of release 1 is still there.

`release_1.json` lists them. A star marks an argument that could only be given by its name.
"""

import inspect
import json
import re
from pathlib import Path

import polyad
import pytest
from faces import needs_command, run

RELEASE = json.loads((Path(__file__).parent / "release_1.json").read_text())


@needs_command
@pytest.mark.parametrize("words", RELEASE["flags"])
def test_a_command_keeps_its_flags(words):
    done = run(*words.split(), "--help")
    assert done.returncode == 0
    assert set(RELEASE["flags"][words].split()) <= set(re.findall(r"--[\w-]+", done.stdout))


@pytest.mark.parametrize("name", RELEASE["classes"])
def test_a_class_keeps_its_arguments_in_their_places_and_its_attributes(name):
    cls, methods = getattr(polyad, name), dict(RELEASE["classes"][name])
    for attribute in methods.pop("fitted").split():
        assert f"\n{attribute} : " in cls.__doc__
    for method, arguments in methods.items():
        now = inspect.signature(getattr(cls, method)).parameters
        by_place = [
            key for key, param in now.items() if param.kind < param.KEYWORD_ONLY and key != "self"
        ]
        then = arguments.split(", ") if arguments else []
        positional = [argument for argument in then if not argument.startswith("*")]
        assert by_place[: len(positional)] == positional, method
        assert {argument.lstrip("*") for argument in then} <= now.keys(), method
