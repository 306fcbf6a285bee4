"""Gaps, precisions and chosen ranks, as the decompositions take them from Python."""

import numpy as np
import polyad
import pytest


def planted(seed, rank=2):
    rng = np.random.default_rng(seed)
    factors = [rng.uniform(0.1, 2, (size, rank)) ** 2 for size in (12, 10, 9)]
    return np.einsum("ir,jr,kr->ijk", *factors), rng


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("estimator", [polyad.CP(2), polyad.Tucker([2, 2, 2]), polyad.RobustPCA(2)])
def test_masked_entries_are_gaps(estimator, seed):
    x, rng = planted(seed)
    hidden = rng.random(x.shape) < 0.2
    masked = np.ma.array(np.where(hidden, -999.0, x), mask=hidden)
    np.testing.assert_allclose(estimator.fit(masked).reconstruct(), x, atol=1e-6)


def test_a_method_without_gaps_refuses_masked_entries():
    x, _ = planted(0)
    with pytest.raises(ValueError, match="masked entries"):
        polyad.TensorTrain([2, 2]).fit(np.ma.masked_greater(x, 5))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("estimator", [polyad.CP(2), polyad.Tucker([2, 2, 2])])
def test_every_spelling_of_gaps_transforms_alike(estimator, seed):
    x, rng = planted(seed)
    seen = rng.random(x.shape) > 0.3
    spoilt = np.where(seen, x, 1e6)
    scores = estimator.fit_transform(spoilt, mask=seen)
    np.testing.assert_allclose(scores, estimator.transform(x), atol=1e-6)
    np.testing.assert_array_equal(scores, estimator.transform(np.ma.array(spoilt, mask=~seen)))
    with pytest.raises(ValueError, match="NaN"):
        estimator.set_params(missing=False).transform(np.where(seen, x, np.nan))
    estimator.set_params(missing=True)
    np.testing.assert_array_equal(scores, estimator.transform(np.where(seen, x, np.nan)))
    estimator.set_params(missing=False)


@pytest.mark.parametrize("estimator", [polyad.CP(2), polyad.Tucker([2, 2, 2])])
def test_a_single_precision_model_does_not_round_new_slices(estimator):
    x, _ = planted(0)
    estimator.fit(x.astype("f4"))
    difference = estimator.transform(x * (1 + 1e-9)) - estimator.transform(x)
    np.testing.assert_allclose(difference * 1e9, estimator.transform(x), rtol=1e-3, atol=1e-4)
    assert estimator.transform(x.astype("f4")).dtype == np.float32


def test_parts_of_mixed_precision_keep_the_wider():
    factors = [np.ones((3, 1), "f4"), np.full((2, 1), 1 + 1e-12)]
    assert polyad.CP.from_tensorly((None, factors)).reconstruct()[0, 0] > 1 + 5e-13


@pytest.mark.parametrize("rank", [1, 3, 4])
@pytest.mark.parametrize("cls", [polyad.CP, polyad.RobustPCA])
def test_the_rank_is_chosen_and_explained(cls, rank):
    x, rng = planted(rank, rank)
    x += 0.01 * rng.normal(size=x.shape)
    x[:, 4] = np.nan
    model = cls(missing=True).fit(x)
    assert (model.rank_, model.rank_reason_) == (rank, "what is left is white noise")
    assert [row["rank"] for row in model.candidates_] == list(range(1, rank + 3))
    assert model.empty_slices_ == [{"mode": 1, "index": 4, "label": None}]
    assert cls(rank, missing=True).fit(x).candidates_ is None
