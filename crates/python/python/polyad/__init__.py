"""Tensor and spectral methods for structured data, as scikit-learn estimators.

Every estimator pickles, and `save` and `load` use the model files of the `polyad` command. Work
runs in Rust without the GIL, Ctrl-C stops it, and `verbose=True` shows its progress.
"""

from ._base import load
from ._decomp import CP, RobustPCA, SymmetricCP, TensorTrain, Tucker
from ._latent import LatentDirichletAllocation, TopicTree
from ._linear import CCA, ICA, PCA, DictionaryLearning
from ._mixture import GaussianMixture
from ._patches import PatchClassifier, PatchFeatures
from ._polyad import __version__
from ._regression import HOLRR, HOLRRCV, RRR, Forecaster, Ridge
from ._stein import (
    GLMMixture,
    ScoreFunction,
    SteinClassifier,
    SteinFeatures,
    SteinSubspace,
    TwoLayerNetwork,
)
from ._strings import RNN, CircularWA, NonlinearWA, SpectralWA
from ._structured import Grammar, GraphClassifier, PictureRegressor, SecondOrderRNN, SpectralWTA
from ._tensors import khatri_rao, mode_product, unfold

__all__ = [
    "CCA",
    "CP",
    "CircularWA",
    "DictionaryLearning",
    "Forecaster",
    "GLMMixture",
    "GaussianMixture",
    "Grammar",
    "GraphClassifier",
    "HOLRR",
    "HOLRRCV",
    "ICA",
    "LatentDirichletAllocation",
    "NonlinearWA",
    "PCA",
    "PatchClassifier",
    "PatchFeatures",
    "PictureRegressor",
    "RNN",
    "RRR",
    "Ridge",
    "RobustPCA",
    "ScoreFunction",
    "SecondOrderRNN",
    "SpectralWA",
    "SpectralWTA",
    "SteinClassifier",
    "SteinFeatures",
    "SteinSubspace",
    "SymmetricCP",
    "TensorTrain",
    "TopicTree",
    "Tucker",
    "TwoLayerNetwork",
    "__version__",
    "khatri_rao",
    "load",
    "mode_product",
    "unfold",
]
