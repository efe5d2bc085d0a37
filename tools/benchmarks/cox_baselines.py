"""lasso_cox and ridge_cox beside R's cv.glmnet on the seven table tasks, both with five inner folds.

`run` takes the first three folds of each task. For the first N: python -m tools.benchmarks.cox_baselines N
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.reading import read_study
from corrsurv_tf.config.loading import load_study
from corrsurv_tf.methods.interface import Method
from corrsurv_tf.methods.registry import choose
from corrsurv_tf.metrics import concordance_index
from tools.benchmarks.__main__ import line
from tools.benchmarks.harness import Row, peer_json, shared_data

TASKS = ("glioma_cnv", "glioma_rppa", "gbm_cnv", "lusc_rppa", "kirc_rppa", "kirc_eigengene", "hancock_blood")
ALPHAS = {"lasso_cox": 1, "ridge_cox": 0}


def run(folds: int = 3) -> Iterator[Row]:
    results: dict[str, list[tuple[float, ...]]] = {name: [] for name in ALPHAS}
    for task in TASKS:
        study = load_study(shared_data() / "tasks" / f"{task}.yaml")
        data = read_study(study)
        cohort = data.cohort.take(data.in_study)
        assigned = data.folds.loc[cohort.patients].to_numpy().T
        tests = [repeat == fold for repeat in assigned for fold in np.unique(repeat)][:folds]
        for name, alpha in ALPHAS.items():
            method = choose(name, list(cohort.views)).build(study)
            results[name].append((*_ours(method, cohort, tests), *_glmnet(alpha, cohort, tests)))
    for name, tasks in results.items():
        c_index, seconds, peer_c_index, peer_seconds = np.mean(tasks, axis=0)
        note = f"mean C {c_index:.3f} and {peer_c_index:.3f}, on {folds} of each task's 15 folds"
        yield Row(f"{name}, one tuned fit", seconds, "cv.glmnet", peer_seconds, note=note)


def _ours(method: Method, cohort: Cohort, tests: list[np.ndarray]) -> tuple[float, float]:
    with threadpool_limits(1):  # glmnet uses one core
        start = time.perf_counter()
        risks = [method.fit(cohort.take(~test)).risk(cohort.take(test)) for test in tests]
        seconds = time.perf_counter() - start
    scores = [
        concordance_index(cohort.time[test], cohort.event[test], risk)
        for test, risk in zip(tests, risks, strict=True)
    ]
    return np.mean(scores), seconds / len(tests)


def _glmnet(alpha: float, cohort: Cohort, tests: list[np.ndarray]) -> tuple[float, float]:
    features = [table.values for table in cohort.tables().values()]
    table = pd.DataFrame(np.column_stack([cohort.time, cohort.event, *features]))
    with tempfile.TemporaryDirectory() as folder:
        patients, folds = Path(folder, "patients.csv"), Path(folder, "folds.csv")
        table.rename(columns={0: "time", 1: "event"}).to_csv(patients, index=False)
        pd.DataFrame(np.transpose(tests).astype(int)).to_csv(folds, index=False)
        peer = peer_json("Rscript", Path(__file__).parent / "peers" / "glmnet.R", patients, folds, alpha)
    return np.mean(peer["c_index"]), np.mean(peer["seconds"])


if __name__ == "__main__":
    print(*map(line, run(int(sys.argv[1]))), sep="\n")
