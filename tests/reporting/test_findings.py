import dataclasses

import numpy as np
import pytest

from corrsurv_tf.config.study import Study
from corrsurv_tf.evaluation.crossval import cross_validate
from corrsurv_tf.reporting.findings import crossval_findings
from corrsurv_tf.reporting.tables import Table
from corrsurv_tf.reporting.terminal import crossval_text
from tests.cohorts import cohort_with, table, table_cohort
from tests.evaluation.toy_methods import Toy, study_data

STUDY = Study(evaluation={"workers": 1})
JOINT_AND_SINGLE = [Toy(), Toy("toy/image", views=("image",)), Toy("toy/genes", views=("genes",))]


def cohort_of(patients=600, **effects):
    """Each view is one independent feature, with the given log hazard ratio."""
    values = np.random.default_rng(0).normal(size=(patients, len(effects)))
    views = {name: table(values[:, [index]]) for index, name in enumerate(effects)}
    return cohort_with(views, values @ list(effects.values()))


def answer(cohort, choices, word, study=STUDY):
    findings = crossval_findings(cross_validate(study_data(cohort), study, choices))
    return next(finding for finding in findings if word in finding.question)


@pytest.mark.parametrize(("effect", "verdict"), [(1, "better than chance"), (0, "not shown to beat chance")])
def test_accuracy(effect, verdict):
    assert answer(cohort_of(image=effect, genes=0), [Toy()], "predicted").verdict.endswith(verdict)


@pytest.mark.parametrize(("effect", "verdict"), [(1, "Yes"), (0, "Not shown")])
def test_joining_helps_only_if_both_views_add(effect, verdict):
    assert answer(cohort_of(image=effect, genes=1), JOINT_AND_SINGLE, "joining").verdict.startswith(verdict)


@pytest.mark.parametrize(
    ("name", "views", "rows"),
    [
        ("ridge_cox", ("image", "genes"), "ridge_cox/image,ridge_cox/genes"),
        (
            "ridge_cox",
            ("image", "genes", "covariates"),
            "ridge_cox/image+covariates,ridge_cox/genes+covariates",
        ),
        ("deepcorrsurv", ("image", "genes"), "cnn_surv/image,fcn_surv/genes"),
    ],
)
def test_without_single_views_it_gives_the_command(name, views, rows):
    finding = answer(cohort_of(100, image=1, genes=1, covariates=1), [Toy(name, name, views)], "joining")
    assert finding.verdict == "Not measured" and finding.command.endswith(f"--methods {name},{rows}")


@pytest.mark.parametrize(("effect", "verdict"), [(1, ", a clear gain"), (0, ", no clear gain")])
def test_the_gain_over_the_covariates_is_the_headline(effect, verdict):
    choices = [Toy(views=("genes", "covariates")), Toy("clinical_cox", "clinical_cox", ("covariates",))]
    data = study_data(cohort_of(genes=effect, covariates=1))
    result = cross_validate(data, STUDY.model_copy(update={"covariates": ("age",)}), choices)
    assert crossval_findings(result)[0].verdict.endswith(verdict)
    assert result.summary["gain"][0] == pytest.approx(-np.diff(result.summary["c_index"])[0])


def test_a_small_cohort_is_called_too_small():
    assert "too small" in answer(table_cohort(50), JOINT_AND_SINGLE[1:], "apart").verdict


def test_the_terminal_has_the_papers_form_and_says_what_failed():
    study = STUDY.model_copy(update={"simulated": True})
    result = cross_validate(study_data(), study, [Toy(), dataclasses.replace(Toy("bad"), trouble="raise")])
    text, row = crossval_text(result), result.summary.iloc[0]
    assert f"{row.c_index:.4f} ({row.sd:.4f})" in text and "Simulated patients" in text
    assert "bad [4 folds]" in text and "bad failed on 1 of 5 folds" in text


def test_markdown_and_latex_keep_text_as_text():
    shown = Table("95% of a_b", ("Method", "p"), [("x_y|\\z", "<0.001")])
    assert shown.markdown().splitlines()[-2:] == ["| -------- | ------: |", r"| x_y\|\\z | \<0.001 |"]
    assert r"\caption{95\% of a\_b}" in shown.latex()
    assert r"x\_y|\textbackslash{}z & $<$0.001 \\" in shown.latex()
