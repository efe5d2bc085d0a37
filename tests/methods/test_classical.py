"""What every classical method promises."""

import dataclasses
import json
import subprocess
import sys

import numpy as np
import pytest

from corrsurv_tf.cohort.views import PatchView, TableView
from corrsurv_tf.config.study import Study
from corrsurv_tf.errors import InputError
from corrsurv_tf.methods import forest
from corrsurv_tf.methods.registry import METHODS, choose
from corrsurv_tf.metrics import concordance_index
from corrsurv_tf.metrics.kaplan_meier import kaplan_meier
from tests.cohorts import cohort_with, table, table_cohort

CLASSICAL = [name for name, entry in METHODS.items() if not entry.network]
every_method = pytest.mark.parametrize("name", CLASSICAL)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(autouse=True)
def _small_forest(monkeypatch):
    monkeypatch.setattr(forest, "TRIAL_TREES", 25)
    monkeypatch.setattr(forest, "TREES", 50)


def patients(count=80, features=6, seed=0):
    cohort = table_cohort(count, features, seed=seed)
    age = cohort.views["image"].values[:, :1] + np.random.default_rng(seed).normal(size=(count, 1)) / 4
    return with_views(cohort, covariates=table(60 + 10 * age))


def with_views(cohort, **views):
    return dataclasses.replace(cohort, views={**cohort.views, **views})


def fit(name, cohort, **settings):
    if name == "forest":
        pytest.importorskip("sksurv")
    return choose(name, list(cohort.views)).build(Study(**settings)).fit(cohort)


def accuracy(fitted, cohort):
    return concordance_index(cohort.time, cohort.event, fitted.risk(cohort))


@every_method
def test_a_higher_risk_is_an_earlier_event_with_more_features_than_patients(name):
    fitted = fit(name, patients(70, features=50))
    assert accuracy(fitted, patients(300, features=50, seed=1)) > 0.66
    assert json.loads(json.dumps(fitted.details, allow_nan=False))


@every_method
def test_untidy_data_gives_a_finite_fit(name):
    cohort = patients(40, features=30)
    for view in ("image", "genes"):
        values = cohort.views[view].values
        values[:, 3], values[:, 4], values[:, 5] = 7, np.nan, values[:, 0]
        values[:, 6] = 1e9 + 1e6 * values[:, 6]
        values[::3, 1], values[5, 2], values[6, 7] = np.nan, np.inf, 1e30
    cohort.time[np.argsort(cohort.time)[:3]] = 0
    hospital = np.arange(40) % 2.0
    hospital[np.flatnonzero(~cohort.event)[-1]] = 2
    values = np.column_stack([hospital, cohort.time]).astype(
        np.float32
    )  # the second orders the events exactly
    cohort = with_views(
        cohort, covariates=TableView(("hospital", "score"), values, {"hospital": tuple("abcd")})
    )
    fitted = fit(name, cohort)
    risk = fitted.risk(cohort)
    assert np.isfinite(risk).all()
    if (curves := fitted.survival(risk, np.array([0, 100, 1e5]))) is not None:
        assert ((curves >= 0) & (curves <= 1)).all()


@every_method
@pytest.mark.parametrize(
    "time", [np.arange(12.0), np.full(12, 5.0), np.zeros(12)], ids=["distinct", "equal", "0"]
)
def test_three_events_are_enough(name, time):
    cohort = dataclasses.replace(patients(12), time=time, event=np.arange(12) % 4 == 3)
    assert np.isfinite(fit(name, cohort).risk(cohort)).all()


@every_method
def test_too_few_events_are_refused(name):
    with pytest.raises(InputError, match="Too few events to fit a model: 2 among the 80"):
        fit(name, dataclasses.replace(patients(), event=np.arange(80) < 2))


@pytest.mark.parametrize("name", [name for name in CLASSICAL if name != "scca_mtlsa"])
def test_with_only_constant_columns_everyone_has_one_risk(name):
    cohort = patients()
    cohort = with_views(cohort, **dict.fromkeys(cohort.views, table(np.ones((80, 2)))))
    np.testing.assert_array_equal(fit(name, cohort).risk(cohort), 0)


@every_method
def test_patients_with_no_outcome_or_no_view_change_nothing(name):
    cohort = patients()
    cohort.time[:5], cohort.event[:5] = np.nan, False
    for view in cohort.views.values():
        view.values[5:10] = np.nan
    risk = fit(name, cohort).risk(cohort)
    np.testing.assert_array_equal(np.flatnonzero(np.isnan(risk)), np.arange(5, 10))
    np.testing.assert_array_equal(risk, fit(name, cohort.take(np.arange(10, 80))).risk(cohort))


@pytest.mark.parametrize("name", [name for name in CLASSICAL if name != "clinical_cox"])
def test_a_covariate_is_not_drowned_by_noise(name):
    def simulated(count, seed):
        random = np.random.default_rng(seed)
        age = random.normal(size=(count, 1))
        views = {view: table(random.normal(size=(count, 100))) for view in ("image", "genes")}
        return cohort_with({**views, "covariates": table(age)}, 1.2 * age[:, 0], seed)

    training, test = simulated(100, 0), simulated(400, 1)
    label = f"{name}/image+genes+covariates" if name == "scca_mtlsa" else name
    assert accuracy(fit(label, training), test) > accuracy(fit("clinical_cox", training), test) - 0.03


@pytest.mark.parametrize("name", ["lasso_cox", "ridge_cox", "weibull"])
def test_survival_curves_are_calibrated(name):
    fitted, test = fit(name, patients(400)), patients(2000, seed=1)
    risk = fitted.risk(test)
    curves = fitted.survival(risk, np.array([100.0, 300.0]))
    assert abs(risk.mean()) < 0.15
    assert (curves[:, 0] >= curves[:, 1]).all()
    assert curves[:, 1].mean() == pytest.approx(kaplan_meier(test.time, test.event).at(300), abs=0.08)


def test_patches_are_seen_through_their_table():
    cohort = patients()
    patches = PatchView(((),) * 80, size=64, table=cohort.views["image"])
    as_patches = with_views(cohort, image=patches)
    np.testing.assert_array_equal(
        fit("ridge_cox", as_patches).risk(as_patches), fit("ridge_cox", cohort).risk(cohort)
    )


def test_wide_tables_are_cut_to_max_features():
    fitted = fit("ridge_cox", patients(), model={"max_features": 4})
    assert fitted.details["columns_used"] == {"image": 4, "genes": 4, "covariates": 1}


def test_the_seed_draws_the_inner_folds():
    cohort = patients(features=30)
    assert len({fit("lasso_cox", cohort, seed=seed).details["penalty"] for seed in range(6)}) > 1


def test_forest_says_how_to_get_its_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "sksurv.ensemble", None)
    with pytest.raises(InputError, match=r"corrsurv\[forest\]"):
        choose("forest", ["image"]).build(Study()).fit(patients())


def test_none_imports_tensorflow():
    modules = {f"corrsurv_tf.methods.{METHODS[name].target.split(':')[0]}" for name in CLASSICAL}
    script = f"import sys, {', '.join(modules)}; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_cox_fit_exports_its_risks_and_curves():
    cohort = patients()
    cohort.views["genes"].values[:, 4] = 1
    cohort.views["image"].values[:9] = np.nan
    fitted = fit("lasso_cox", cohort)
    outputs = fitted.keras_model((100.0, 300.0))({name: view.values for name, view in cohort.views.items()})
    risk = fitted.risk(cohort)
    np.testing.assert_allclose(outputs["risk"], risk, atol=1e-4)
    np.testing.assert_allclose(outputs["survival"], fitted.survival(risk, np.array([100, 300])), atol=1e-4)
