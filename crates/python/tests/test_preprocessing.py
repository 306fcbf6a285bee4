"""Centring and scaling that a model remembers, and non-negative Tucker from its file."""

import numpy as np
import polyad
import pytest
import scipy.sparse
import xarray as xr
from faces import ROOT
from numpy.testing import assert_allclose, assert_array_equal

RNG = np.random.default_rng(0)
VALUES = (5 + RNG.random((12, 4, 6))) * np.array([1, 100, 0.01, 3])[:, None]
PATIENTS = xr.DataArray(VALUES, {"patient": range(12), "test": list("abcd"), "day": range(6)})
MODELS = [lambda **given: polyad.CP(2, **given), lambda **given: polyad.Tucker(2, **given)]


@pytest.mark.parametrize("make", MODELS)
@pytest.mark.parametrize("share_of_gaps", [0, 0.1])
def test_it_is_the_plain_model_of_the_prepared_tensor(make, share_of_gaps, tmp_path):
    data = PATIENTS.where(np.random.default_rng(1).random(VALUES.shape) >= share_of_gaps)
    means = data[:9].mean("patient")
    scales = np.sqrt(((data[:9] - means) ** 2).mean(["patient", "day"]))
    prepared = (data - means) / scales
    plain = make(missing=True).fit(prepared[:9])
    make(center="patient", scale="test", missing=True).fit(data[:9]).save(tmp_path / "model")
    model = polyad.load(tmp_path / "model")

    assert_allclose(model.offsets_[0], means)
    assert_allclose(model.to_xarray()["scale_1"].sel(test="b"), scales.sel(test="b"))
    assert_allclose(model.error_, plain.error_, rtol=1e-4)
    assert_allclose(model.evaluate(data[:9])["error"], model.error_)
    units = scales.values[:, None]
    assert_allclose(model.reconstruct(), plain.reconstruct() * units + means.values, rtol=1e-3)
    assert_allclose(model.predict([[8, 1, 2]]), model.reconstruct()[8, 1, 2])

    new = data[9:].isel(test=[2, 0, 3, 1]).transpose("day", "patient", "test")
    scores = model.transform(new)
    assert_allclose(scores, plain.transform(prepared[9:]), atol=1e-2)
    assert_allclose(model.score(new), plain.score(prepared[9:]), atol=1e-3)
    expected = plain.inverse_transform(scores) * units + means.values
    assert_allclose(model.inverse_transform(scores), expected, rtol=1e-3)


def test_a_sample_is_centred_and_scaled_by_itself_along_other_modes():
    model = polyad.CP(2, center=2, scale=0).fit(VALUES)
    scores = model.transform(VALUES[:3])
    assert_allclose(model.transform(7 * VALUES[:3] + RNG.random((3, 4, 1))), scores, atol=1e-9)
    with pytest.raises(ValueError, match="by its own entries"):
        model.inverse_transform(scores)


def test_an_entry_of_weight_zero_counts_in_no_mean():
    weights = np.ones_like(VALUES)
    weights[0] = 0
    model = polyad.CP(1, center=0).fit(np.where(weights, VALUES, 1e6), weights=weights)
    assert_allclose(model.offsets_[0], VALUES[1:].mean(axis=0))


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (polyad.Tucker(2, nonnegative=True, center=0), VALUES),
        (polyad.CP(2, nonnegative_modes=[0, 1], constraints={2: "simplex"}, center=0), VALUES),
        (polyad.CP(2, loss="poisson", center=0), VALUES.round()),
        (polyad.CP(2, center=0), scipy.sparse.eye_array(100_000, format="coo")),
    ],
)
def test_centring_that_cannot_be_is_refused_by_name(model, data):
    with pytest.raises(ValueError, match="center"):
        model.fit(data)


def test_a_kept_model_has_its_offsets_and_scales():
    model = polyad.load(ROOT / "tests/models/cp-centred-v1.polyad")
    assert_allclose(model.offsets_[0], VALUES.mean(axis=0))
    assert_allclose(model.evaluate(PATIENTS)["error"], model.error_)


def test_nonnegative_tucker_stays_so_in_its_file(tmp_path):
    fitted = polyad.Tucker([3, 2, 2], nonnegative=True, scale=1).fit(VALUES)
    fitted.save(tmp_path / "model")
    model = polyad.load(tmp_path / "model")
    signed = RNG.normal(size=(5, 4, 6))
    assert model.nonnegative and model.transform(signed).min() == 0
    assert_array_equal(model.transform(signed), fitted.transform(signed))
    assert_allclose(model.evaluate(VALUES)["error"], model.error_)
    assert model.score(VALUES) >= 1 - model.error_**2
