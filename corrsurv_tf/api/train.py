"""Fitting one method on all of a study's patients, and saving it ready to serve."""

import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd

from corrsurv_tf import outputs, prepare
from corrsurv_tf.cohort.cohort import StudyData
from corrsurv_tf.cohort.contract import Contract
from corrsurv_tf.config.loading import study_yaml
from corrsurv_tf.config.study import Study
from corrsurv_tf.errors import InputError
from corrsurv_tf.evaluation.crossval import identity
from corrsurv_tf.evaluation.fitting import plain
from corrsurv_tf.evaluation.results import CrossValidation
from corrsurv_tf.evaluation.timeline import round_horizons
from corrsurv_tf.methods.interface import Exportable, Folders
from corrsurv_tf.methods.registry import DEFAULT, METHODS, PAPER, Choice
from corrsurv_tf.metrics.over_time import check_follow_up
from corrsurv_tf.progress import log
from corrsurv_tf.reporting import report
from corrsurv_tf.runtime import start_tensorflow
from corrsurv_tf.serving.contracts import CONTRACT_FILE, make_contract
from corrsurv_tf.serving.export import export_model

_RESULTS = (
    *("config.yaml", "checkpoints", "tensorboard", "model.keras", "saved_model"),
    *(CONTRACT_FILE, outputs.TRAINED_ON, "metrics.json", *report.FILES),
)


@dataclasses.dataclass(frozen=True, eq=False)
class Trained:
    study: Study
    data: StudyData
    fitted: Exportable
    contract: Contract


def train(
    study: Study,
    output: Path,
    method: str = DEFAULT,
    overwrite: bool = False,
    accuracy: CrossValidation | None = None,
) -> Trained | None:
    """Writes a run folder. The same call again resumes.

    Under `TF_CONFIG` or Slurm every worker calls this. Only the chief writes, and the others return None.

    Args:
        accuracy: a cross-validation of the same study, for the report.
    """
    check_trainable(method)
    start_tensorflow()
    from corrsurv_tf.training.strategies import join_cluster, strategy_for

    chief = join_cluster()
    strategy_for(study.training.replicas)  # devices cannot change once a frozen encoder has run
    data, (choice,) = prepare.load(study, [method])
    if not chief:
        fit(study, data, choice)
        return None
    run = {"command": "train", "method": choice.label, **identity(data, study)}
    with outputs.claim(output, run, _RESULTS, overwrite):
        outputs.write_text(output / "config.yaml", study_yaml(study))
        trained = fit(study, data, choice, Folders(output / "tensorboard", output / "checkpoints"))
        write_run(trained, output, accuracy)
    return trained


def check_trainable(method: str) -> None:
    name = method.partition("/")[0].strip().lower()
    if name == PAPER or (name in METHODS and not METHODS[name].exportable):
        known = ", ".join(each for each, entry in METHODS.items() if entry.exportable)
        raise InputError(f"{name} is for crossval only. train takes one of: {known}.")


def fit(study: Study, data: StudyData, choice: Choice, folders: Folders = Folders()) -> Trained:
    cohort = data.cohort.with_views(choice.views)
    time = cohort.time[cohort.has_outcome]
    horizons = tuple(sorted(set(study.horizons or round_horizons(time))))
    if study.horizons:
        check_follow_up(time, np.array(horizons))
    fitted = choice.build(study).fit(cohort, folders)
    assert isinstance(fitted, Exportable)
    contract = make_contract(study, cohort, choice.label, choice.views, fitted.baseline, horizons)
    return Trained(study, data, fitted, contract)


def write_run(trained: Trained, output: Path, accuracy: CrossValidation | None = None) -> None:
    study, contract, details = trained.study, trained.contract, plain(dict(trained.fitted.details))
    cohort = trained.data.cohort.with_views(contract.views)
    cohort = cohort.take(cohort.has_a_view)
    log.info("Saving the model.")
    model = trained.fitted.keras_model(contract.horizons)
    outputs.write_csv(output / outputs.TRAINED_ON, pd.DataFrame({"patient_id": cohort.patients}))
    outputs.write_text(output / CONTRACT_FILE, contract.model_dump_json(indent=2))
    with outputs.replacing(output / "model.keras") as scratch:
        model.save(scratch)
    if not (output / "saved_model" / "1").exists():
        export_model(model, contract, output / "saved_model")
    metrics = {
        "method": contract.method,
        "simulated": study.simulated,
        "patients": len(cohort),
        "events": int(cohort.event.sum()),
        "note": "Validation figures chose the model, so they are no estimate of its accuracy. Use crossval.",
        **details,
    }
    outputs.write_json(output / "metrics.json", metrics)
    report.write_train_report(output, study, trained.data, contract.method, details, contract, accuracy)
