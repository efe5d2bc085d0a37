"""Scoring a study's patients with a trained model."""

from pathlib import Path

import numpy as np
import pandas as pd

from corrsurv_tf import outputs, prepare
from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.contract import Contract
from corrsurv_tf.config.study import Study
from corrsurv_tf.errors import InputError, examples
from corrsurv_tf.progress import log
from corrsurv_tf.serving.batches import Tensors
from corrsurv_tf.serving.drift import far_outside
from corrsurv_tf.serving.scoring import TIMEOUT, Scorer, open_model


def predict(
    model: str | Path,
    study: Study,
    output: Path | None = None,
    overwrite: bool = False,
    timeout: float = TIMEOUT,
) -> pd.DataFrame:
    """A row for everyone in the study's views, also written to the CSV file `output` if there is one.

    Args:
        model: a run folder, a base path, a SavedModel, or a served model's URL.
        timeout: the seconds to wait for a server to score one batch.
    """
    if output and output.exists() and not output.is_file():
        raise InputError(f"{output}: the output of predict is a file, such as {output / 'risks.csv'}.")
    table = predictions(open_model(model, timeout), study)
    if output:
        outputs.claim_csv(output, table, overwrite)
    return table


def predictions(scorer: Scorer, study: Study) -> pd.DataFrame:
    data = prepare.load_for_model(study, scorer.contract, outcomes=False)
    for note in data.notes:
        log.info(note)
    table = _table(scorer.contract, data.cohort, scorer.score(data.cohort))
    if len(unscored := table.patient_id[table.risk.isna()]):
        log.warning(f"No risk for {len(unscored)} with none of the model's views: {examples(unscored, 20)}.")
    if scorer.contract.simulated:
        log.warning("This model was trained on simulated patients, and says nothing about real ones.")
    return table


def _table(contract: Contract, cohort: Cohort, scores: Tensors) -> pd.DataFrame:
    outside, sentences = far_outside(contract, cohort)
    for sentence in sentences:
        log.warning(sentence)
    horizons = [np.format_float_positional(horizon, trim="-") for horizon in contract.horizons]
    columns = {
        "patient_id": cohort.patients,
        "risk": scores["risk"],
        "views_used": _view_names(contract, scores["views_used"] > 0),
        "group": np.array([*contract.groups, ""], object)[scores["group"]],
    }
    columns |= {f"survival_{horizon}": scores["survival"][:, at] for at, horizon in enumerate(horizons)}
    columns |= {name: scores[name] for name in ("percentile", "disagreement") if name in scores}
    table = pd.DataFrame(columns).assign(far_from_training=_view_names(contract, outside))
    return table.assign(simulated=1) if contract.simulated else table


def _view_names(contract: Contract, chosen: np.ndarray) -> np.ndarray:
    """bool [patients, views] as text, such as "image+rppa"."""
    patterns, index = np.unique(chosen, axis=0, return_inverse=True)
    names = np.array(list(contract.views))
    return np.array(["+".join(names[pattern]) for pattern in patterns], object)[index]
