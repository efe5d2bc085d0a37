"""Measures a frozen model on another cohort, and writes the results."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd

from corrsurv_tf import outputs, prepare
from corrsurv_tf.cohort.clinical import read_clinical
from corrsurv_tf.cohort.cohort import StudyData
from corrsurv_tf.cohort.outcomes import read_outcomes
from corrsurv_tf.cohort.summary import summary
from corrsurv_tf.config.study import Study
from corrsurv_tf.errors import InputError, examples
from corrsurv_tf.evaluation.external import Validation, check_same_outcome, validate
from corrsurv_tf.evaluation.fitting import plain
from corrsurv_tf.evaluation.runs import claim_for_study
from corrsurv_tf.progress import log
from corrsurv_tf.reporting import report
from corrsurv_tf.serving.drift import far_outside
from corrsurv_tf.serving.folders import RUN_BASE
from corrsurv_tf.serving.runs import refuse_run_folder
from corrsurv_tf.serving.scoring import Scorer, open_model

_RESULTS = ("metrics.json", "predictions.csv", "within.csv", *report.FILES)


def evaluate(
    model: str | Path, study: Study, output: Path | None = None, overwrite: bool = False
) -> Validation:
    """Scores the study's patients with `model`: a run folder, a SavedModel or a served model's URL."""
    if study.clinical is None:
        raise InputError("evaluate needs outcomes. Add to the study file: clinical: {path: clinical.csv}")
    refuse_run_folder(output, "evaluate")
    scorer = open_model(model)
    # Before the views are read, because tiling their slides can take hours.
    check_same_outcome(read_outcomes(read_clinical(study.clinical)), scorer.contract, study.clinical.path)
    data = prepare.load_for_model(study, scorer.contract, outcomes=True)
    log.info(summary(data))
    _check_unseen(data.cohort.patients, model)
    if output is None:
        return _measure(scorer, data, study)
    checksum = outputs.digest(scorer.contract.model_dump())
    with claim_for_study(output, study, data, _RESULTS, overwrite, command="evaluate", model=checksum):
        result = _measure(scorer, data, study)
        _write(result, output)
    return result


def _measure(scorer: Scorer, data: StudyData, study: Study) -> Validation:
    for sentence in far_outside(scorer.contract, data.cohort)[1]:
        log.warning(sentence)
    risk = scorer.score(data.cohort.without_outcomes())["risk"]
    if len(unscored := data.cohort.patients[np.isnan(risk)]):
        log.warning(f"Left out, because they have none of the model's views: {examples(unscored)}.")
    return validate(data, study, scorer.contract, risk)


def _check_unseen(patients: np.ndarray, model: str | Path) -> None:
    """Looks for the run folder at `model`, or above it where that is `saved_model` or one of its versions."""
    path = Path(model).expanduser().resolve()
    folders = [path, *(each.parent for each in (path, path.parent) if each.name == RUN_BASE)]
    listed = next(
        (each / outputs.TRAINED_ON for each in folders if (each / outputs.TRAINED_ON).is_file()), None
    )
    if listed is None:
        log.warning("Only a run folder says whom the model was trained on. Make sure that none is here.")
        return
    rows = csv.reader(listed.read_text(encoding="utf-8").splitlines())
    trained = {outputs.as_typed(row[0]).casefold() for row in rows if row}
    if seen := [patient for patient in patients if patient.casefold() in trained]:
        raise InputError(
            f"{listed}: the model was trained on {len(seen)} of these {len(patients)} patients "
            f"({examples(seen)}), so its score on them would flatter it.\n"
            "Leave them out, or use corrsurv crossval. If they are other people, give them other identifiers."
        )


def _write(result: Validation, output: Path) -> None:
    rows, predicted = result.tested
    predictions = pd.DataFrame({"patient_id": result.data.cohort.patients[rows], "risk": predicted.risk})
    outputs.write_json(output / "metrics.json", plain(result.metrics))
    outputs.write_csv(output / "predictions.csv", predictions)
    outputs.write_csv(output / "within.csv", result.within)
    report.write_evaluate_report(output, result)
