"""Fitting one method on all of a study's patients, and saving it ready to serve."""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from corrsurv_tf import outputs, prepare
from corrsurv_tf.cohort.cohort import Cohort, StudyData
from corrsurv_tf.cohort.contract import Contract
from corrsurv_tf.config.loading import study_yaml
from corrsurv_tf.config.study import Study
from corrsurv_tf.errors import InputError
from corrsurv_tf.evaluation.fitting import plain
from corrsurv_tf.evaluation.results import CrossValidation
from corrsurv_tf.evaluation.runs import claim_for_study
from corrsurv_tf.evaluation.timeline import round_horizons
from corrsurv_tf.methods.interface import Exportable, Folders
from corrsurv_tf.methods.registry import DEFAULT, METHODS, PAPER, Choice, method_name, recipes
from corrsurv_tf.metrics.over_time import check_follow_up
from corrsurv_tf.progress import log
from corrsurv_tf.reporting import report
from corrsurv_tf.runtime import start_tensorflow
from corrsurv_tf.serving.contracts import CONTRACT_FILE, make_contract
from corrsurv_tf.serving.export import export_model
from corrsurv_tf.serving.folders import RUN_BASE
from corrsurv_tf.serving.runs import MODEL_FILE

_RESULTS = (
    *(outputs.SETTINGS_FILE, "checkpoints", "tensorboard", MODEL_FILE, RUN_BASE),
    *(CONTRACT_FILE, outputs.TRAINED_ON, "metrics.json", *report.FILES),
)


@dataclasses.dataclass(frozen=True, eq=False)
class Trained:
    study: Study
    data: StudyData
    cohort: Cohort
    """The patients whom it learned from."""
    fitted: Exportable
    contract: Contract

    def __repr__(self) -> str:
        return f"<{self.contract.method}, trained on {len(self.cohort)} patients>"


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
    from corrsurv_tf.training.strategies import join_cluster

    chief = join_cluster()
    data, choice = _prepared(study, method)
    if not chief:
        fit(study, data, choice)
        return None
    with _run_folder(output, study, data, overwrite, method=choice.label):
        trained = fit(study, data, choice, Folders(output / "tensorboard", output / "checkpoints"))
        write_run(trained, output, accuracy)
    return trained


def train_in_memory(study: Study, method: str) -> Trained:
    """`train` on this machine alone, writing nothing until `save`."""
    check_trainable(method)
    start_tensorflow()
    data, choice = _prepared(study, method)
    return fit(study, data, choice)


def save(trained: Trained, output: Path, overwrite: bool = False) -> None:
    """Writes the run folder that `train` would have, without its checkpoints and curves."""
    contract = trained.contract
    model = outputs.digest(contract.model_dump())
    with _run_folder(output, trained.study, trained.data, overwrite, method=contract.method, model=model):
        write_run(trained, output)


def _prepared(study: Study, method: str) -> tuple[StudyData, Choice]:
    from corrsurv_tf.training.strategies import strategy_for

    strategy_for(study.training.replicas)  # devices cannot change once a frozen encoder has run
    data, (choice,) = prepare.load(study, [method])
    try:
        check_follow_up(data.cohort.time[data.cohort.has_outcome], np.array(study.horizons or ()))
    except InputError as error:
        raise InputError(f"horizons: {error}") from None
    return data, choice


@contextlib.contextmanager
def _run_folder(output: Path, study: Study, data: StudyData, overwrite: bool, **run: str) -> Iterator[None]:
    run |= recipes([run["method"]])
    with claim_for_study(output, study, data, _RESULTS, overwrite, command="train", **run):
        outputs.write_text(output / outputs.SETTINGS_FILE, study_yaml(study))
        yield


def check_trainable(method: str) -> None:
    name = method_name(method)
    if name == PAPER or (name in METHODS and not METHODS[name].exportable):
        known = ", ".join(each for each, entry in METHODS.items() if entry.exportable)
        raise InputError(f"{name} is for crossval only. train takes one of: {known}.")


def fit(study: Study, data: StudyData, choice: Choice, folders: Folders = Folders()) -> Trained:
    cohort = data.cohort.with_views(choice.views)
    horizons = (
        sorted(set(study.horizons)) if study.horizons else round_horizons(cohort.time[cohort.has_outcome])
    )
    method = choice.build(study)
    fitted = method.fit(cohort, folders)
    assert isinstance(fitted, Exportable)
    contract = make_contract(study, cohort, choice.label, choice.views, fitted.baseline, horizons)
    return Trained(study, data, cohort.take(method.trains_on(cohort)), fitted, contract)


def write_run(trained: Trained, output: Path, accuracy: CrossValidation | None = None) -> None:
    study, contract, details = trained.study, trained.contract, plain(dict(trained.fitted.details))
    cohort = trained.cohort
    log.info("Saving the model.")
    model = trained.fitted.keras_model(contract.horizons)
    outputs.write_csv(output / outputs.TRAINED_ON, pd.DataFrame({"patient_id": cohort.patients}))
    outputs.write_text(output / CONTRACT_FILE, contract.model_dump_json(indent=2))
    with outputs.replacing(output / MODEL_FILE) as scratch:
        model.save(scratch)
    export_model(model, contract, output / RUN_BASE, version=1)
    metrics = {
        "method": contract.method,
        "simulated": study.simulated,
        "patients": len(cohort),
        "events": int(cohort.event.sum()),
        "note": "Validation figures chose the model, so they are no estimate of its accuracy. Use crossval.",
        **details,
    }
    outputs.write_json(output / "metrics.json", metrics)
    report.write_train_report(output, study, trained.data, len(cohort), details, contract, accuracy)
