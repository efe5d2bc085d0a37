"""A method that is instant, reports what it was given and misbehaves to order. Workers can import it."""

import dataclasses
import os
import signal
import time
from pathlib import Path

import numpy as np
import pandas as pd

from corrsurv_tf.baseline import fit_baseline
from corrsurv_tf.cohort.cohort import StudyData
from corrsurv_tf.methods.interface import Fitted, Folders, Method
from corrsurv_tf.methods.registry import Choice
from tests.cohorts import table_cohort


def study_data(cohort=None, folds=None, in_study=None, **clinical):
    cohort = table_cohort() if cohort is None else cohort
    if folds is not None:
        folds = pd.DataFrame(folds, cohort.patients).astype(str)
    in_study = cohort.has_outcome if in_study is None else in_study
    return StudyData(cohort, in_study, pd.DataFrame(clinical, range(len(cohort))), folds)


@dataclasses.dataclass(frozen=True)
class Toy(Choice):
    """Named as a network, it is scheduled as one."""

    label: str = "toy"
    name: str = "ridge_cox"
    views: tuple[str, ...] = ("image", "genes")
    trouble: str = ""
    """What happens in the fold that tests the first patient: "raise", "die", "hang", "interrupt" or "nan"."""
    ranks_only: bool = False
    details: dict = dataclasses.field(default_factory=dict)

    def build(self, study):
        return ToyMethod(study, self)


class ToyMethod(Method):
    def __init__(self, study, toy):
        super().__init__(study, toy.views)
        self.toy, self.fits = toy, 0

    def fit(self, cohort, folders=Folders()):
        trouble = self.toy.trouble if "P0000" not in cohort.patients else ""
        if trouble == "raise":
            raise RuntimeError("could not read /private/P0007.jpg")
        if trouble == "interrupt":
            raise KeyboardInterrupt
        if trouble == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if trouble == "hang":
            with Path(os.environ["TOY_FIFO"]).open("wb", buffering=0) as fifo:
                fifo.write(b"fitting")
                time.sleep(60)
        self.fits += 1
        fitted = ToyFit(cohort.take(cohort.has_outcome), np.nan if trouble == "nan" else 1)
        fitted.baseline = None if self.toy.ranks_only or trouble else fitted.baseline
        fitted.details = self.toy.details | {
            "trained_on": cohort.patients.tolist(),
            "process": os.getpid(),
            "fits": self.fits,
            "threads": os.environ.get("TF_NUM_INTRAOP_THREADS"),
            "tensorboard": str(folders.tensorboard),
            "not_finite": np.float32("nan"),
        }
        return fitted


class ToyFit(Fitted):
    def __init__(self, cohort, scale):
        residual = cohort.event - cohort.time * cohort.event.sum() / cohort.time.sum()
        self.weights = np.nan_to_num(self._features(cohort)).T @ residual / len(cohort) / 2
        risk = np.nan_to_num(self._features(cohort) @ self.weights)
        self.baseline = fit_baseline(cohort.time, cohort.event, risk)
        self.weights *= scale

    def _features(self, cohort):
        return np.hstack([table.values for table in cohort.tables().values()]).astype(float)

    def risk(self, cohort):
        assert not cohort.has_outcome.any() and not cohort.event.any(), "risk must see no outcome"
        return self._features(cohort) @ self.weights
