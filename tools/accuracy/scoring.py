"""What the experiments share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from corrsurv_tf import outputs
from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.config.loading import make_study
from corrsurv_tf.methods.interface import Fitted, Method
from corrsurv_tf.methods.registry import choose
from corrsurv_tf.metrics import concordance_index
from tools.benchmarks.harness import PEERS

_SOURCE = sorted(Path(outputs.__file__).parent.rglob("*.py"))
KEPT = PEERS / "accuracy" / outputs.digest([path.read_text() for path in _SOURCE])
"""Finished folds. Any change to the source starts another folder."""


def row(label: str, scores: Any) -> str:
    """A line of a Markdown table, with the mean last where there are several scores."""
    cells = [*scores, np.mean(scores)] if len(scores) > 1 else scores
    return f"| {label} | {' | '.join(f'{cell:.3f}' for cell in cells)} |"


def build(label: str, views: Sequence[str], **settings: Any) -> Method:
    return choose(label, views).build(make_study(settings))


def c_index(fitted: Fitted, test: Cohort) -> float:
    return concordance_index(test.time, test.event, fitted.risk(test))


def spread(values: Any) -> str:
    return f"{np.mean(values):.3f} (standard error {np.std(values, ddof=1) / np.sqrt(np.size(values)):.3f})"
