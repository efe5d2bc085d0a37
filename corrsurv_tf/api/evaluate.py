"""Measures a frozen model on another cohort, and writes the results."""

from pathlib import Path

import numpy as np
import pandas as pd

from corrsurv_tf import outputs, prepare
from corrsurv_tf.cohort.files import read_frame
from corrsurv_tf.config.study import Study
from corrsurv_tf.errors import InputError, examples
from corrsurv_tf.evaluation.crossval import identity
from corrsurv_tf.evaluation.external import Validation, check_same_outcome, validate
from corrsurv_tf.evaluation.fitting import plain
from corrsurv_tf.progress import log
from corrsurv_tf.reporting import report
from corrsurv_tf.serving.drift import far_outside
from corrsurv_tf.serving.scoring import open_model

_TRAINED_ON = "trained_on.csv"
_RESULTS = ("metrics.json", "predictions.csv", "within.csv", *report.FILES)


def evaluate(
    model: str | Path, study: Study, output: Path | None = None, overwrite: bool = False
) -> Validation:
    """Scores the study's patients with `model`: a run folder, a SavedModel or a served model's URL."""
    if study.clinical is None:
        raise InputError("evaluate needs outcomes. Add to the study file: clinical: {path: clinical.csv}")
    scorer = open_model(model)
    data = prepare.load_for_model(study, scorer.contract, outcomes=True)
    _check_unseen(data.cohort.patients[data.in_study], model)
    check_same_outcome(data.cohort, scorer.contract, study.clinical.path)
    for sentence in far_outside(scorer.contract, data.cohort)[1]:
        log.warning(sentence)
    risk = scorer.score(data.cohort.without_outcomes())["risk"]
    if len(unscored := data.cohort.patients[data.in_study & np.isnan(risk)]):
        log.warning(f"Left out, because they have none of the model's views: {examples(unscored)}.")
    result = validate(data, study, scorer.contract, risk)
    if output is not None:
        run = {"command": "evaluate", "model": outputs.digest(dict(scorer.contract)), **identity(data, study)}
        with outputs.claim(output, run, _RESULTS, overwrite):
            _write(result, output)
    return result


def _check_unseen(patients: np.ndarray, model: str | Path) -> None:
    """Looks for the run folder at `model`, or above it where that is `saved_model` or one of its versions."""
    path = Path(model).expanduser().resolve()
    folders = [path, *(each.parent for each in (path, path.parent) if each.name == "saved_model")]
    listed = next((each / _TRAINED_ON for each in folders if (each / _TRAINED_ON).is_file()), None)
    if listed is None:
        log.warning("Only a run folder says whom the model was trained on. Make sure that none is here.")
        return
    trained = {outputs.as_typed(patient).casefold() for patient in read_frame(listed)["patient_id"]}
    if seen := [patient for patient in patients if patient.casefold() in trained]:
        raise InputError(
            f"{listed}: the model was trained on {len(seen)} of these {len(patients)} patients "
            f"({examples(seen)}), so its score on them would flatter it.\n"
            "Leave them out, or estimate accuracy in the training cohort with: corrsurv crossval"
        )


def _write(result: Validation, output: Path) -> None:
    rows, predicted = result.tested
    predictions = pd.DataFrame({"patient_id": result.data.cohort.patients[rows], "risk": predicted.risk})
    outputs.write_json(output / "metrics.json", plain(result.metrics))
    outputs.write_csv(output / "predictions.csv", predictions)
    outputs.write_csv(output / "within.csv", result.within)
    report.write_evaluate_report(output, result)
