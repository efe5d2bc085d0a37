"""Estimates how well methods predict survival, and writes the results."""

from collections.abc import Sequence
from pathlib import Path

from corrsurv_tf import outputs, prepare
from corrsurv_tf.config.loading import study_yaml
from corrsurv_tf.config.study import Study
from corrsurv_tf.config.views import COVARIATES
from corrsurv_tf.evaluation.columns import levels
from corrsurv_tf.evaluation.crossval import cross_validate
from corrsurv_tf.evaluation.fitting import FOLDERS
from corrsurv_tf.evaluation.results import CLINICAL, CrossValidation, is_clinical
from corrsurv_tf.evaluation.runs import claim_for_study
from corrsurv_tf.methods.registry import DEFAULT, PAPER, choose, recipes
from corrsurv_tf.reporting import report, tables

DEFAULT_METHODS = (DEFAULT, "ridge_cox")
_RESULTS = (
    *FOLDERS,
    *(outputs.SETTINGS_FILE, "folds.csv", "predictions.csv", "scores.csv", "within.csv"),
    *("summary.csv", "summary.md", "summary.tex", *report.FILES),
)


def crossval(
    study: Study, methods: Sequence[str] = (), output: Path | None = None, overwrite: bool = False
) -> CrossValidation:
    """Cross-validates `methods`, and the covariates alone if there are any. See the result's `failed`.

    With an `output` folder, the results are written there, and the same call again resumes.
    """
    labels = [label for label in map(str.strip, methods) if label] or list(DEFAULT_METHODS)
    data, choices = prepare.load(study, labels)
    if study.covariates and not any(map(is_clinical, choices)):
        choices.append(choose(CLINICAL, [COVARIATES]))
    # Table 1 ends with the paper's own method, which its other rows are there to be compared with.
    reference = "deepcorrsurv" if labels[0].lower() == PAPER else None
    if output is None:
        return cross_validate(data, study, choices, reference=reference)
    run = {"command": "crossval", "methods": ",".join(each.label for each in choices)}
    if group := study.evaluation.group:
        # Other groups make other folds, whose test patients the saved checkpoints were trained on.
        run["groups"] = outputs.digest(levels(data, group, "group").tolist())
    run |= recipes([choice.label for choice in choices])
    with claim_for_study(output, study, data, _RESULTS, overwrite, **run):
        result = cross_validate(data, study, choices, output, reference)
        _write(result, output)
    return result


def _write(result: CrossValidation, output: Path) -> None:
    outputs.write_text(output / outputs.SETTINGS_FILE, study_yaml(result.study))
    outputs.write_csv(output / "folds.csv", result.fold_table.reset_index())
    outputs.write_csv(output / "predictions.csv", result.predictions)
    outputs.write_csv(output / "scores.csv", result.scores)
    outputs.write_csv(output / "summary.csv", result.summary)
    outputs.write_csv(output / "within.csv", result.within)
    shown = tables.crossval_tables(result)
    outputs.write_text(output / "summary.md", "\n\n".join(table.markdown() for table in shown) + "\n")
    outputs.write_text(output / "summary.tex", "\n\n".join(table.latex() for table in shown) + "\n")
    report.write_crossval_report(output, result)
