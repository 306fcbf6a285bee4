"""Arrays on their way in, errors on their way out, and what Python can do meanwhile."""

import _thread
import signal
import threading
import tracemalloc

import cases
import numpy as np
import pandas as pd
import polyad
import pytest
from numpy.testing import assert_allclose

LONG_FIT = polyad.CP(30, init="random", tol=0, max_iter=10**9)
NOISE = np.random.default_rng(0).random((40, 40, 40))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_c_ordered_floats_are_not_copied(dtype):
    x = np.random.default_rng(0).random((200, 100, 50)).astype(dtype)
    tracemalloc.start()
    core = polyad.Tucker([2, 2, 2], max_iter=0).fit(x).core_
    polyad.HOLRR([1, 1, 1]).fit(x[:, 0, :3], x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 10 and core.dtype == dtype


def test_every_other_form_is_converted():
    x = np.random.default_rng(0).integers(9, size=(30, 4))
    expected = polyad.PCA().fit_transform(x.astype(float))
    shifted = np.frombuffer(b" " + x.astype(float).tobytes(), offset=1).reshape(x.shape)
    strided = np.repeat(x.astype(float), 2, axis=0)[::2]
    for form in (
        x,
        x.tolist(),
        np.asfortranarray(x, float),
        strided,
        x.astype(">f8"),
        x.astype("f2"),
        shifted,
        pd.DataFrame(x),
    ):
        assert_allclose(polyad.PCA().fit_transform(form), expected)
        assert_allclose(polyad.unfold(form, 1), x.T)


def test_tokens_may_be_characters_words_or_integers():
    forms = [
        cases.TEXTS,
        [list(text) for text in cases.TEXTS],
        [np.array([ord(c) - 97 for c in text], int) for text in cases.TEXTS],
    ]
    first, *others = (
        polyad.SpectralWA(4, n_symbols=4).fit(form).score_samples(form) for form in forms
    )
    for other in others:
        assert_allclose(other, first)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: polyad.Tucker([9, 2, 2]).fit(cases.CUBE),
            ValueError,
            "rank 9 is too large for mode 0",
        ),
        (lambda: polyad.CP(2).fit(np.full((2, 2, 2), np.nan)), ValueError, r"\[0, 0, 0\] is NaN"),
        (lambda: polyad.CP(-1).fit(cases.CUBE), ValueError, "rank"),
        (lambda: polyad.CP("two").fit(cases.CUBE), TypeError, "rank"),
        (lambda: polyad.CP(2, tol=np.nan).fit(cases.CUBE), ValueError, "not a finite number"),
        (lambda: polyad.CP(2, init="best").fit(cases.CUBE), ValueError, "must be one of"),
        (lambda: polyad.CP(2).fit(cases.CUBE, mask=[True]), ValueError, "mask has shape"),
        (lambda: polyad.HOLRR([1, 1]).fit(cases.X, cases.Y), ValueError, "ranks"),
        (lambda: polyad.SpectralWA().fit("abc"), TypeError, "one string"),
        (lambda: polyad.SpectralWA().fit([[1, "a"]]), TypeError, "all integers or all strings"),
        (lambda: polyad.SpectralWA(n_symbols=2).fit([[0, -1]]), ValueError, "symbol -1 is outside"),
        (lambda: polyad.LatentDirichletAllocation(1).fit([[1e10, 3]]), ValueError, "from 0 to"),
        (lambda: polyad.load(__file__), ValueError, "not a Polyad model"),
        (lambda: polyad.load("absent.polyad"), FileNotFoundError, "absent.polyad"),
    ],
)
def test_errors_name_their_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_other_threads_run_during_a_fit_and_ctrl_c_stops_it():
    # The fit would never end if the timer's thread could not run, or its signal were not seen.
    # A shell starts a background job with that signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        LONG_FIT.fit(NOISE)
    assert not hasattr(LONG_FIT, "factors_")


def test_progress_is_shown_only_when_asked_for(capsys):
    polyad.CP(2, init="random", tol=0, max_iter=5).fit(NOISE)
    assert capsys.readouterr().err == ""
    polyad.CP(2, init="random", tol=0, max_iter=5, verbose=True).fit(NOISE)
    assert "/5, error 0." in capsys.readouterr().err
