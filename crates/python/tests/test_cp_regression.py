"""Regression from tensor inputs: labels, splitters, and classes in the command."""

import numpy as np
import pandas as pd
import polyad
import pytest
import xarray as xr
from faces import command, needs_command
from numpy.testing import assert_allclose
from sklearn.model_selection import GroupKFold

rng = np.random.default_rng(0)
MODES = {"sample": [f"s{n}" for n in range(60)], "site": list("abcd"), "nm": [400, 410, 420]}
X = xr.DataArray(rng.standard_normal((60, 4, 3)), MODES, list(MODES))
Y = pd.Series(5 + 2 * X.sel(site="c", nm=410).values, MODES["sample"])


def test_factors_carry_labels_and_later_inputs_are_aligned():
    model = polyad.CPRegressor().fit(X, Y[::-1])
    found = model.to_xarray()
    assert found["factor_0"].idxmax("site")[0] == "c"
    assert found["factor_1"].idxmax("nm")[0] == 410
    assert_allclose(model.predict(X[:, ::-1].transpose("sample", "nm", "site")), Y, atol=1e-3)
    assert_allclose(np.tensordot(X, model.coef_) + model.intercept_, Y, atol=1e-3)


def test_groups_go_to_the_splitter():
    model = polyad.CPRegressor(cv=GroupKFold(3)).fit(X, Y, groups=np.arange(60) % 6)
    assert (model.report_["split"], model.report_["folds"]) == ("given", 3)
    with pytest.raises(ValueError, match="groups need a splitter"):
        polyad.CPRegressor().fit(X, Y, groups=np.arange(60) % 6)


@needs_command
def test_whole_numbers_are_classes_only_if_asked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)
    np.save("y.npy", np.where(Y > 5, 7, -1))
    fit = ["fit", "cp-regression", "x.npy", "y.npy", "-o", "model.polyad"]
    assert command(*fit)["response_shape"] == []
    assert command(*fit, "--as-classes")["class_count"] == 2
    assert polyad.load("model.polyad").classes_.tolist() == [-1, 7]
    scores = command("score", "model.polyad", "x.npy", "y.npy")
    assert scores["error"] < 0.05 < scores["baseline_error"]
