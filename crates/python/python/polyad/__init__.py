"""Tensor and spectral methods for structured data, as scikit-learn estimators.

Estimators take NumPy arrays, pandas frames and xarray arrays, and keep their labels. `from_table`
makes a tensor of an event log or a long table, and `polyad.dask.fit` fits on a cluster.

Every estimator can be pickled, and its `save` method and `load` use the model files of the `polyad`
command. Work runs in Rust without the GIL, Ctrl-C stops it, and `verbose=True` shows its progress.
"""

# ruff: noqa: F403
from . import (
    _cp_regression,
    _decomp,
    _latent,
    _linear,
    _parafac2,
    _patches,
    _regression,
    _stein,
    _strings,
    _structured,
    _tables,
    _tensors,
)
from ._base import load
from ._cp_regression import *
from ._decomp import *
from ._latent import *
from ._linear import *
from ._parafac2 import *
from ._patches import *
from ._polyad import __version__
from ._regression import *
from ._stein import *
from ._strings import *
from ._structured import *
from ._tables import *
from ._tensors import *

__all__ = ["__version__", "load"]
__all__ += _cp_regression.__all__
__all__ += _decomp.__all__
__all__ += _latent.__all__
__all__ += _linear.__all__
__all__ += _parafac2.__all__
__all__ += _regression.__all__
__all__ += _strings.__all__
__all__ += _structured.__all__
__all__ += _patches.__all__
__all__ += _stein.__all__
__all__ += _tables.__all__
__all__ += _tensors.__all__
