"""Cohorts with hundreds or thousands of genes, from SurvSet (Drysdale 2022), which this installs apart."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.evaluation.folds import stratified
from tests.cohorts import table
from tools.accuracy.scoring import build, c_index, row, spread
from tools.benchmarks.harness import peer_python

COHORTS = ("AML_Bull", "DBCD", "DLBCL", "MCLcleaned", "NSBCD", "chop", "gse1992", "gse3143", "gse4335", "vdv")
METHODS = ("corrsurv", "ridge_cox", "lasso_cox")
REPEATS, FOLDS = 2, 5


def read(name: str) -> Cohort:
    """Its one view is the numeric columns."""
    (path,) = peer_python("survset", ("SurvSet==0.2.6",)).parents[1].rglob(f"output/{name}.csv")
    frame = pd.read_csv(path, na_values="na", low_memory=False)
    genes = table(frame.filter(regex="^num_").to_numpy(float))
    patients = frame.index.to_numpy(str).astype(object)
    return Cohort(patients, frame["time"].to_numpy(float), frame["event"].to_numpy(bool), {"genes": genes})


def run() -> Iterator[str]:
    scores: dict[str, list[float]] = {label: [] for label in METHODS}
    for cohort in map(read, COHORTS):
        random = np.random.default_rng(2027)
        repeats = [stratified(cohort.event, FOLDS, random) for _ in range(REPEATS)]
        tests = [folds == fold for folds in repeats for fold in range(FOLDS)]
        for label, own in scores.items():
            method = build(label, ["genes"])
            own.append(
                np.mean([c_index(method.fit(cohort.take(~test)), cohort.take(test)) for test in tests])
            )
    for label, own in scores.items():
        yield f"{row(label, own)} {spread(np.subtract(own, scores['corrsurv']))} |"
