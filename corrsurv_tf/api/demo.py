"""The whole job on a simulated cohort: cross-validation, then a model."""

from collections.abc import Sequence
from pathlib import Path

from corrsurv_tf.api.crossval import crossval
from corrsurv_tf.api.train import check_trainable, train
from corrsurv_tf.cohort.simulated import STUDY_FILE, write_simulated_study
from corrsurv_tf.config.loading import load_study
from corrsurv_tf.config.views import COVARIATES
from corrsurv_tf.evaluation.results import CrossValidation
from corrsurv_tf.methods.registry import DEFAULT
from corrsurv_tf.progress import log

_QUICK = "training.epochs=8"


def demo(
    output: Path, method: str, overrides: Sequence[str] = (), overwrite: bool = False
) -> CrossValidation:
    """Writes a run folder that also holds the cohort, in `simulated/`, and its cross-validation."""
    check_trainable(method)
    cohort = output / "simulated"
    log.info(f"No study file was given, so this is a demo on SIMULATED patients, written to {cohort}.")
    if not (cohort / STUDY_FILE).exists():
        write_simulated_study(cohort, patches=2, size=48)
    study = load_study(cohort / STUDY_FILE, [_QUICK, *overrides])
    unreported = load_study(cohort / STUDY_FILE, [_QUICK, *overrides, "evaluation.report=false"])
    beside = f"+{COVARIATES}" if study.covariates else ""
    alone = [f"{method}/{view}{beside}" for view in study.views] if method == DEFAULT else []
    accuracy = crossval(unreported, [method, *alone], output / "crossval", overwrite)
    train(study, output, method, overwrite, accuracy)
    return accuracy
