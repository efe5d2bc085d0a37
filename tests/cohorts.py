"""Small simulated cohorts for tests."""

import numpy as np
import pandas as pd
import yaml

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.views import TableView


def table(values):
    return TableView(tuple(f"f{i}" for i in range(values.shape[1])), values.astype(np.float32))


def cohort_with(views, risk, seed=0):
    """Patients whose hazard is exp(risk), about a third of them censored."""
    random = np.random.default_rng([seed, 1])
    death, censoring = random.exponential(np.exp(-risk)), random.exponential(2.5, len(risk))
    patients = np.array([f"P{i:04d}" for i in range(len(risk))], object)
    return Cohort(patients, np.ceil(np.minimum(death, censoring) * 365), death <= censoring, views)


def table_cohort(patients=150, features=8, effect=1.5, seed=0):
    """Two table views, "image" and "genes", whose first three features measure one hidden cause of risk."""
    random = np.random.default_rng(seed)
    cause = random.normal(size=patients)
    loading = np.arange(features) < 3
    views = {
        name: table(np.outer(cause, loading) + 0.6 * random.normal(size=(patients, features)))
        for name in ("image", "genes")
    }
    return cohort_with(views, effect * cause, seed)


def write_study(folder, cohort, **settings):
    """Writes a cohort of table views as clean CSV files, and returns its study file."""
    folder.mkdir(parents=True, exist_ok=True)
    index = pd.Index(cohort.patients, name="patient_id")
    pd.DataFrame({"time": cohort.time, "event": cohort.event.astype(int)}, index).to_csv(
        folder / "clinical.csv"
    )
    for name, view in cohort.views.items():
        pd.DataFrame(view.values, index, view.features)[view.present].to_csv(folder / f"{name}.csv")
    study = {
        "clinical": {"path": "clinical.csv", "id": "patient_id", "time": "time", "event": "event"},
        "views": {name: {"table": f"{name}.csv"} for name in cohort.views},
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(study | settings, sort_keys=False))
    return folder / "study.yaml"
