"""Every call sees one whole model, and a fit replaces it at once or not at all.

A method that fits works on a draft, whose attributes become the estimator's when it has succeeded.
Any other method works on the attributes that the estimator had when it was called.
"""

from __future__ import annotations

import inspect
import os
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from sklearn.base import TransformerMixin

Method = TypeVar("Method", bound=Callable[..., Any])

FITS = ("fit", "fit_transform", "partial_fit")

# The locks are kept outside the estimators, which must pickle.
_locks: WeakKeyDictionary[Any, threading.RLock] = WeakKeyDictionary()
if hasattr(os, "register_at_fork"):
    # The threads that hold them do not exist in a child.
    os.register_at_fork(after_in_child=_locks.clear)


def _twin(estimator: Any, attributes: dict[str, Any]) -> Any:
    twin = object.__new__(type(estimator))
    twin.__dict__ = attributes
    return twin


def all_or_nothing(fit: Method) -> Method:
    """Makes `fit` change its estimator only if it succeeds. Fits of one estimator take turns."""

    @wraps(fit)
    def on_a_draft(self: Any, /, *args: Any, **options: Any) -> Any:
        with _locks.setdefault(self, threading.RLock()):
            draft = _twin(self, dict(self.__dict__))
            result = fit(draft, *args, **options)
            self.__dict__ = draft.__dict__
        return self if result is draft else result

    return cast(Method, on_a_draft)


def of_one_model(method: Method) -> Method:
    """Makes `method` blind to a fit that ends while it runs."""

    @wraps(method)
    def on_a_snapshot(self: Any, /, *args: Any, **options: Any) -> Any:
        snapshot = _twin(self, self.__dict__)
        result = method(snapshot, *args, **options)
        return self if result is snapshot else result

    return cast(Method, on_a_snapshot)


def isolate_methods(cls: type) -> None:
    """Wraps the public methods that `cls` defines, and scikit-learn's `fit_transform`."""
    members = dict(vars(cls))
    if TransformerMixin in cls.__bases__:
        members.setdefault("fit_transform", TransformerMixin.fit_transform)
    for name, member in members.items():
        wrap = all_or_nothing if name in FITS else of_one_model
        if inspect.isfunction(member) and not name.startswith("_"):
            setattr(cls, name, wrap(member))
        elif name in FITS:
            # The method is behind a descriptor, such as scikit-learn's `available_if`.
            member.fn = wrap(member.fn)
