"""Survival prediction from pathology slides and molecular profiles.

The names for notebooks are imported on first use, so that the command line starts at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

from corrsurv_tf.errors import InputError

__all__ = ["FittedModel", "InputError", "Model", "cross_validate", "fit", "load", "load_study", "study"]

if TYPE_CHECKING:
    from corrsurv_tf.api.notebook import FittedModel, Model, cross_validate, fit, load, load_study, study
else:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module("corrsurv_tf.api.notebook"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
