"""Forks, limits on memory and Ctrl-C, each in a child process."""

import os
import resource
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import polyad
import pytest

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /proc"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]


def in_child(check):
    """Runs `check` in a forked process, which is ended if it hangs."""
    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(60)
            check()
        except BaseException as failure:
            os.write(2, repr(failure).encode())
            os._exit(1)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def test_children_and_grandchildren_fit_as_their_parent_does():
    x = normal(4000, 100)
    expected = polyad.PCA(2).fit(x).components_

    def check():
        assert np.array_equal(polyad.PCA(2).fit(x).components_, expected)

    in_child(lambda: (check(), in_child(check)))


@pytest.mark.parametrize(
    ("estimator", "data"),
    [
        (polyad.PCA(2), lambda: [normal(50, 100_000)]),
        (polyad.CCA(2), lambda: [normal(50, 100_000)] * 2),
        (polyad.Ridge(kernel="rbf", gamma=1.0), lambda: [normal(9000, 2)] * 2),
        # These outgrow the limit in many small allocations that cannot fail.
        (polyad.GraphClassifier(1), lambda: [[([0] * 100, [])] * 20_000, [0, 1] * 10_000]),
    ],
    ids=lambda item: type(item).__name__,
)
def test_too_little_memory_is_an_error_and_the_process_goes_on(estimator, data):
    def check():
        given = data()
        polyad.PCA(2).fit(normal(9, 3))
        mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        limits = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (mapped + 30_000_000, limits[1]))
        with pytest.raises(MemoryError):
            estimator.fit(*given)
        resource.setrlimit(resource.RLIMIT_AS, limits)
        assert polyad.PCA(2).fit(normal(9, 3)).n_components_ == 2

    in_child(check)


def test_ctrl_c_does_not_wait_for_work_that_cannot_stop(tmp_path):
    def check():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        # Nobody ever writes to this pipe.
        os.mkfifo(tmp_path / "pipe")
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            polyad.load(tmp_path / "pipe")
        assert polyad.PCA(2).fit(normal(9, 3)).n_components_ == 2

    in_child(check)
