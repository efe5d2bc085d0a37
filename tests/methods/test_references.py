"""Each classical method against an independent implementation. tools/reference/ made the frozen values."""

import json
from pathlib import Path

import numpy as np
import pytest

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.config.study import Study
from corrsurv_tf.methods import elastic_net, penalised_cox, ridge, tuning
from corrsurv_tf.methods.design import Sample
from corrsurv_tf.methods.elastic_net import elastic_net_path
from corrsurv_tf.methods.mtlsa import mtlsa_path
from corrsurv_tf.methods.registry import choose
from corrsurv_tf.methods.ridge import FINE, Rotation
from tests.cohorts import table

R, CONVEX = (
    json.loads((Path(__file__).parent / f"{name}.json").read_text()) for name in ("classical", "mtlsa")
)


def sample(name, covariates=0):
    x, time, event = (np.array(R[name][key]) for key in ("x", "time", "event"))
    return Sample(x, time.astype(float), event, np.arange(x.shape[1]) >= covariates)


def fit(method, name, view):
    patients = sample(name)
    identifiers = np.arange(len(patients)).astype(str).astype(object)
    cohort = Cohort(identifiers, patients.time, patients.event, {view: table(patients.x)})
    return choose(method, [view]).build(Study()).fit(cohort), cohort


@pytest.mark.parametrize("case", R["glmnet"])
def test_cox_paths_match_glmnet(case, monkeypatch):
    for module in (elastic_net, ridge):
        monkeypatch.setattr(module, "FAINT_RIDGE", 0)  # glmnet leaves covariates wholly free
    glmnet = R["glmnet"][case]
    patients, penalties = sample("wide", glmnet["covariates"]), np.array(glmnet["penalties"])
    if glmnet["l1_share"]:
        path = list(elastic_net_path(patients, penalties, FINE, glmnet["l1_share"]))
    else:
        rotation = Rotation(patients)
        path = list(map(rotation.undo, penalised_cox.ridge_cox_path(rotation.sample, penalties, FINE)))
    np.testing.assert_allclose(path, glmnet["coefficients"], atol=1e-4)


@pytest.mark.parametrize("method", R["cv_glmnet"])
def test_on_the_same_folds_the_penalty_is_that_of_cv_glmnet(method, monkeypatch):
    glmnet = R["cv_glmnet"][method]
    folds = [np.equal(glmnet["fold"], number) for number in range(1, 6)]
    monkeypatch.setattr(tuning, "inner_folds", lambda *_: folds)
    for grid in ("ridge_penalties", "elastic_net_penalties"):
        monkeypatch.setattr(penalised_cox, grid, lambda *_: np.array(glmnet["penalties"]))
    assert glmnet["penalties"][0] > glmnet["best"] > glmnet["penalties"][-1]
    assert fit(method, "narrow", "genes")[0].details["penalty"] == pytest.approx(glmnet["best"])


@pytest.mark.parametrize("method", ["clinical_cox", "lasso_cox", "en_cox", "ridge_cox"])
def test_covariates_alone_give_the_fit_of_coxph(method):
    np.testing.assert_allclose(fit(method, "narrow", "covariates")[0].coefficients, R["coxph"], atol=0.01)


@pytest.mark.parametrize("method", R["survreg"])
def test_covariates_alone_give_the_fit_of_survreg(method):
    survreg = R["survreg"][method]
    fitted, cohort = fit(method, "narrow", "covariates")
    scale = fitted.details["scale"]
    assert scale == pytest.approx(survreg["scale"], rel=0.01)
    np.testing.assert_allclose(-fitted.coefficients * scale, survreg["coefficients"], atol=0.01 * scale)
    curves = fitted.survival(fitted.risk(cohort)[:5], np.array(survreg["times"]))
    np.testing.assert_allclose(curves, survreg["survival"], atol=0.005)


@pytest.mark.parametrize("name", R["mboost"])
def test_boostci_is_minus_the_score_of_mboost(name):
    fitted, cohort = fit("boostci", name, "genes")
    np.testing.assert_allclose(-fitted.risk(cohort), R["mboost"][name], atol=1e-6)


def test_mtlsa_reaches_the_optimum_of_a_convex_solver():
    patients = sample("wide", CONVEX["covariates"])
    path = mtlsa_path(patients, np.array(CONVEX["ends"]), np.array(CONVEX["penalties"]), 1e-6)
    fitted = [intercepts + patients.x @ weights for intercepts, weights in path]
    np.testing.assert_allclose(fitted, CONVEX["fitted"], atol=2e-4)
