"""The command, as Python's tests run it."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
COMMAND = Path(os.environ.get("POLYAD_COMMAND", ROOT / "target/debug/polyad")).resolve()
needs_command = pytest.mark.skipif(not COMMAND.exists(), reason="build the command with cargo test")


def run(*words):
    return subprocess.run([COMMAND, *map(str, words)], capture_output=True, text=True)


def command(*words):
    """What `polyad WORDS --json` prints."""
    done = run(*words, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
