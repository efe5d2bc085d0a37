"""The answer in plain words, which both the terminal and the report lead with."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from corrsurv_tf.config.views import COVARIATES
from corrsurv_tf.errors import examples
from corrsurv_tf.evaluation.external import Validation
from corrsurv_tf.evaluation.results import CLINICAL, CrossValidation
from corrsurv_tf.evaluation.within import ALL_LEVELS, COLUMN_ALONE
from corrsurv_tf.methods.registry import Choice
from corrsurv_tf.metrics.intervals import Estimate
from corrsurv_tf.reporting.numbers import counted, number, with_interval

_MATTERS = 0.02
"""The smallest difference in C-index that a study would want to detect."""
_FEW_EVENTS = 100
"""The usual least for an external validation (Collins, Ogundimu and Altman 2016)."""
_ACCURACY, _GAIN = "How well is survival predicted?", "What does it add to the covariates?"
_JOINING = "Did joining the views help?"


@dataclasses.dataclass(frozen=True)
class Finding:
    question: str
    verdict: str
    """The answer in a few words."""
    detail: str
    command: str = ""
    """What to run for an answer that this run cannot give."""


def crossval_findings(result: CrossValidation) -> list[Finding]:
    """About the reference method. Where there are covariates, the gain over them comes first."""
    label = result.reference
    findings = [_accuracy(label, result.estimate(label))]
    if result.clinical is None:
        detail = "Clinical columns such as age and stage often predict as well as the views do. To compare:"
        findings.append(Finding(_GAIN, "Not measured", detail, _command([label], "--set 'covariates=[age]'")))
    elif result.clinical != label:
        findings.insert(0, _gain(result, result.clinical))
    findings += _joining(result) + _separation(result)
    return (
        findings + _confounding(result.within, label, result.estimate(label), result.clinical) + _gaps(result)
    )


def evaluate_findings(result: Validation) -> list[Finding]:
    label, estimates = result.contract.method, result.estimates
    findings = [_accuracy(label, estimates["c_index"]), _calibration(result)]
    if (events := int(result.data.cohort.event[result.tested.rows].sum())) < _FEW_EVENTS:
        detail = f"It has {counted(events, 'event')}, and a validation needs about {_FEW_EVENTS}."
        findings.append(Finding("Is the cohort large enough?", "Too small to be sure", detail))
    findings += _confounding(result.within, label, estimates["c_index"])
    detail = f"That takes more than one model. Evaluate a {CLINICAL} model and single-view models here too."
    return [*findings, Finding("What do the views add, alone or joined?", "Not measured", detail)]


def not_estimated(label: str) -> list[Finding]:
    detail = "This model was fitted on every patient, so none is left to test it on. For an estimate:"
    return [Finding(_ACCURACY, "Accuracy is not estimated", detail, _command([label]))]


def _accuracy(label: str, c_index: Estimate) -> Finding:
    if math.isnan(c_index.value):
        return Finding(_ACCURACY, "Not estimated", f"No test fold gave {label} a C-index.")
    verdict = _by_side(c_index, 0.5, "better than chance", "not shown to beat chance", "worse than chance")
    detail = (
        f"Among patients whom it had never seen, {label} gave the higher risk to the one with the earlier "
        f"event in {c_index.value:.0%} of pairs: a C-index of {with_interval(c_index)}. Chance is 0.5."
    )
    return Finding(_ACCURACY, f"C-index {c_index.value:.2f}, {verdict}", detail)


def _gain(result: CrossValidation, clinical: str) -> Finding:
    label, gain = result.reference, result.difference(result.reference, clinical)
    if math.isnan(gain.value):
        return Finding(_GAIN, "Not estimated", f"No fold has a C-index for both {label} and {clinical}.")
    verdict = _by_side(gain, 0, "a clear gain", "no clear gain", "worse than the covariates alone")
    alone, joined = (number(result.estimate(each).value) for each in (clinical, label))
    detail = (
        f"The covariates ({examples(result.study.covariates)}) alone score {alone}, and {label} scores "
        f"{joined}: a difference of {with_interval(gain, '+z.3f')}."
    )
    if COVARIATES not in result.methods[label].choice.views:
        detail += f" {label} does not see the covariates, so this sets the views against them."
    return Finding(_GAIN, f"{gain.value:+z.3f} in C-index, {verdict}", detail)


def _joining(result: CrossValidation) -> list[Finding]:
    joint = result.methods[result.reference].choice
    views = [view for view in joint.views if view != COVARIATES]
    if len(views) < 2:
        return []
    alone = {view: _single_view(result, joint, view) for view in views}
    if any(label not in result.methods for label in alone.values()):
        detail = "That takes the same method on each view alone:"
        return [Finding(_JOINING, "Not measured", detail, _command([joint.label, *alone.values()]))]
    gains = {view: result.difference(joint.label, label) for view, label in alone.items()}
    # To have helped it must beat every single view, so these tests need no adjustment.
    if all(gain.low > 0 for gain in gains.values()):
        verdict = "Yes, it beats each view alone"
    elif any(gain.high < 0 for gain in gains.values()):
        verdict = "No, one view alone did better"
    else:
        verdict = "Not shown to beat the best view alone"
    changes = [f"by {with_interval(gain, '+z.3f')} from {view} alone" for view, gain in gains.items()]
    return [Finding(_JOINING, verdict, f"Joining changed the C-index {', and '.join(changes)}.")]


def _single_view(result: CrossValidation, joint: Choice, view: str) -> str:
    """The label of the row that is `joint` on `view` alone, whether or not it was run."""
    names = [joint.name]
    if joint.entry.least_views > 1:
        networks = ["cnn_surv", "fcn_surv"] if view == joint.views[0] else ["fcn_surv", "cnn_surv"]
        names = networks if joint.entry.network else ["mtlsa"]
    views = [each for each in joint.views if each in (view, COVARIATES)]
    choices = (method.choice for method in result.methods.values())
    run = (each.label for each in choices if each.name in names and set(each.views) == set(views))
    return next(run, f"{names[0]}/{'+'.join(views)}")


def _separation(result: CrossValidation) -> list[Finding]:
    question, reference = "Can the methods be told apart?", result.reference
    compared = result.summary.dropna(subset="difference_p_holm")
    clear = compared[compared["difference_p_holm"] < 0.05]
    if list(compared["method"]) == list(clear["method"]) and set(clear["method"]) <= {result.clinical}:
        return []  # there is nothing to compare, or the gain has said it all
    reach = float(np.median(compared["difference_high"] - compared["difference"]))
    events = counted(int(result.data.cohort.event[result.data.in_study].sum()), "event")
    limit = f"With {events}, a difference in C-index below about {reach:.2g} is lost in the noise."
    if result.data.folds is None and result.study.evaluation.repeats == 1:
        limit += " More repeats (evaluation.repeats) would narrow that somewhat."
    if clear.empty:
        verdict = (
            "No, this cohort is too small to tell them apart" if reach > _MATTERS else "They score alike"
        )
        return [Finding(question, verdict, f"No method differs clearly from {reference}. {limit}")]
    sides = {"Better": clear[clear["difference"] > 0], "Worse": clear[clear["difference"] < 0]}
    said = [
        f"{side} than {reference}: {examples(rows['method'])}." for side, rows in sides.items() if len(rows)
    ]
    if len(clear) == len(compared):
        return [Finding(question, "Yes", " ".join(said))]
    return [Finding(question, "Only some of them", " ".join([*said, limit]))]


def _confounding(
    within: pd.DataFrame, label: str, overall: Estimate, clinical: str | None = None
) -> list[Finding]:
    """One finding for all the columns that predict survival by themselves."""
    scores = within[within["level"] == ALL_LEVELS].set_index(["method", "column"])
    columns, sentences = [], []
    for column in within["column"].unique():
        alone, kept = scores.loc[COLUMN_ALONE, column], scores.loc[label, column]["c_index"]
        if alone["c_index_low"] > 0.5 and not math.isnan(kept):
            columns += [column] if overall.value - kept > _MATTERS else []
            against = ""
            if clinical not in (None, label):
                against = f", and the covariates score {number(scores.loc[clinical, column]['c_index'])}"
            sentences.append(
                f"Knowing only the {column} scores {alone['c_index']:.3f}. Among patients with the "
                f"same {column}, {label} scores {kept:.3f}{against}."
            )
    verdict = f"Part of the score comes from {' and '.join(columns)}" if columns else "It holds within groups"
    return [Finding("Is the score confounded?", verdict, " ".join(sentences))] if sentences else []


def _gaps(result: CrossValidation) -> list[Finding]:
    sentences, total = [], counted(len(result.folds), "fold")
    for row in result.summary.itertuples():
        if row.failed_folds:
            sentences.append(f"{row.method} failed on {row.failed_folds} of {total}.")
    if undefined := result.summary["undefined_folds"].max():
        sentences.append(f"The C-index is undefined in {undefined} of {total}, with no comparable pair.")
    detail = " ".join([*sentences, "Those folds are left out of the means."])
    return [Finding("Is every fold counted?", "No", detail)] if sentences else []


def _calibration(result: Validation) -> Finding:
    slope, ratio = result.estimates["calibration_slope"], result.estimates["observed_to_expected"]
    faults = [
        _by_side(ratio, 1, "survival is overestimated", "", "survival is underestimated"),
        _by_side(slope, 1, "risks are too close together", "", "risks are too far apart"),
    ]
    detail = (
        f"There were {counted(result.observed_events, 'event')} where the model expected "
        f"{result.expected_events:,.0f}: a ratio of {with_interval(ratio, '.2f')}. "
        f"The calibration slope is {with_interval(slope, '.2f')}. Both are ideally 1."
    )
    verdict = " and ".join(filter(None, faults)).capitalize() or "No clear miscalibration"
    return Finding("Are its probabilities right?", verdict, detail)


def _by_side(estimate: Estimate, of: float, above: str, neither: str, below: str) -> str:
    return above if estimate.low > of else below if estimate.high < of else neither


def _command(labels: Sequence[str], more: str = "") -> str:
    return f"corrsurv crossval --output FOLDER --config STUDY --methods {','.join(labels)} {more}".strip()
