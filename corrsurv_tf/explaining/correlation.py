"""Which molecular features go with the image."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.utils.extmath import randomized_svd

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.contract import Contract
from corrsurv_tf.cohort.views import TableView
from corrsurv_tf.config.views import COVARIATES
from corrsurv_tf.preprocessing import fit_transform

COLUMNS = ["image_view", "view", "feature", "correlation", "q_value", "risk_correlation", "patients"]
FEWEST = 10
"""Patients for each of the image's components, and so the fewest for any correlation."""
COMPONENTS = 10


def image_views(contract: Contract) -> list[str]:
    """The views made from patches or embeddings. If there is none, the first view, as in the paper."""
    images = [name for name, view in contract.views.items() if view.size or view.width]
    return images or [name for name in contract.views if name != COVARIATES][:1]


def correlate(cohort: Cohort, image: str, numbers: np.ndarray, risk: np.ndarray) -> list[pd.DataFrame]:
    """A table for each of the cohort's table views that enough patients have.

    Args:
        cohort: the patients who have the view `image`, with the views to compare to it.
        numbers: [patients, width], the image as the model sees it.
        risk: [patients], from the image alone.
    """
    return [
        _against(view.take(view.present), numbers[view.present], risk[view.present])
        .assign(image_view=image, view=name)
        .loc[:, COLUMNS]
        for name, view in cohort.views.items()
        if isinstance(view, TableView) and view.present.sum() >= FEWEST
    ]


def _against(table: TableView, numbers: np.ndarray, risk: np.ndarray) -> pd.DataFrame:
    patients, transform = len(risk), fit_transform(table, len(table.features), "normal")
    ranks = _unit(transform.apply(table.values))
    axes, sizes, _ = randomized_svd(
        numbers - numbers.mean(axis=0), min(COMPONENTS, patients // FEWEST), random_state=0
    )
    axes = axes[:, sizes > 1e-4 * sizes[0]]
    r_squared, spare = ((axes.T @ ranks) ** 2).sum(axis=0), patients - 1 - axes.shape[1]
    adjusted = 1 - (1 - r_squared) * (patients - 1) / spare  # 0 on average, for an unrelated feature
    p_values = np.nan_to_num(stats.beta.sf(r_squared, axes.shape[1] / 2, spare / 2), nan=1)
    names = [table.features[source] for source in transform.source]
    columns = {
        "feature": [
            name if level < 0 else f"{name}: {table.levels[name][level]}"
            for name, level in zip(names, transform.level, strict=True)
        ],
        "correlation": np.sqrt(adjusted.clip(0)),
        "q_value": p_values,
        "risk_correlation": _unit(stats.norm.ppf(stats.rankdata(risk) / (patients + 1))) @ ranks,
        "patients": np.isfinite(table.values).sum(axis=0)[transform.source],
    }
    found = pd.DataFrame(columns)[transform.varies]
    return found.assign(q_value=stats.false_discovery_control(found["q_value"]))


def _unit(columns: np.ndarray) -> np.ndarray:
    centred = columns - columns.mean(axis=0)
    return centred / np.linalg.norm(centred, axis=0).clip(1e-12)
