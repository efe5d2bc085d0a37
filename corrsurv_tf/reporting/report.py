"""`report.html` and its figures. The drawing libraries are imported only if a report is wanted."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from corrsurv_tf.cohort.cohort import StudyData
from corrsurv_tf.cohort.contract import Contract
from corrsurv_tf.config.study import Study
from corrsurv_tf.evaluation.external import Validation
from corrsurv_tf.evaluation.results import CrossValidation

FILES = ("report.html", "figures")
"""What a report puts in its folder."""


def write_crossval_report(folder: Path, result: CrossValidation) -> None:
    if result.study.evaluation.report:
        from corrsurv_tf.reporting.pages import crossval_page

        crossval_page(result).write(*(folder / name for name in FILES))


def write_evaluate_report(folder: Path, result: Validation) -> None:
    if result.study.evaluation.report:
        from corrsurv_tf.reporting.pages import evaluate_page

        evaluate_page(result).write(*(folder / name for name in FILES))


def write_train_report(
    folder: Path,
    study: Study,
    data: StudyData,
    patients: int,
    details: Mapping[str, Any],
    contract: Contract,
    cross_validation: CrossValidation | None = None,
) -> None:
    """For a model fitted on `patients`. Without `cross_validation`, accuracy is not estimated."""
    if study.evaluation.report:
        from corrsurv_tf.reporting.pages import train_page

        page = train_page(study, data, patients, details, contract, cross_validation)
        page.write(*(folder / name for name in FILES))
