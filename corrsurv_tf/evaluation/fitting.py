"""One method on one fold: fit on the training patients, predict the test patients, keep the result."""

import dataclasses
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from corrsurv_tf import outputs
from corrsurv_tf.baseline import GROUPS
from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.config.study import Study
from corrsurv_tf.errors import InputError
from corrsurv_tf.evaluation.folds import Fold
from corrsurv_tf.evaluation.scores import Predictions
from corrsurv_tf.methods.interface import Fitted, Folders, Method
from corrsurv_tf.methods.registry import Choice

FOLDERS = ("fits", "tensorboard", "checkpoints")
"""What cross-validation keeps in its output folder."""


@dataclasses.dataclass(frozen=True, eq=False)
class Job:
    choice: Choice
    fold: Fold
    run: str
    """A checksum of the data and the settings. A saved fold of another run is never used."""
    output: Path | None

    def place(self, kind: str) -> Path | None:
        """This job's own path under one of FOLDERS."""
        name = f"{_safe(self.fold.repeat)}-{_safe(self.fold.number)}"
        return self.output and self.output / kind / _safe(self.choice.label) / name

    def save(self, predicted: Predictions) -> None:
        if place := self.place("fits"):
            content = {"key": self._key(), "predictions": plain(vars(predicted))}
            outputs.write_text(place.with_name(f"{place.name}.json"), json.dumps(content))

    def saved(self) -> Predictions | None:
        if not (place := self.place("fits")):
            return None
        try:
            content = json.loads(place.with_name(f"{place.name}.json").read_text(encoding="utf-8"))
        except (FileNotFoundError, ValueError):
            return None
        if content.get("key") != self._key():
            return None
        fields = content["predictions"]
        survival = fields["survival"] and np.array(fields["survival"])
        return Predictions(np.array(fields["risk"]), np.array(fields["group"]), survival, fields["details"])

    def _key(self) -> str:
        rows = self.fold.train.tolist(), self.fold.test.tolist()
        return outputs.digest(outputs.FORMAT_VERSION, self.run, self.choice.name, self.choice.views, rows)


@dataclasses.dataclass(frozen=True)
class Failure:
    reason: str


@dataclasses.dataclass(eq=False)
class Fitter:
    """Runs jobs one after another. It keeps each Method, because a network reuses its trace across folds."""

    cohort: Cohort
    study: Study
    times: np.ndarray
    methods: dict[str, Method] = dataclasses.field(default_factory=dict)

    def __call__(self, job: Job) -> Predictions | Failure:
        try:
            if job.choice.label not in self.methods:
                self.methods[job.choice.label] = job.choice.build(self.study)
            with threadpool_limits(1, "blas"):  # as in a worker, so that sums round the same way
                return self._predict(self.methods[job.choice.label], job)
        except InputError as error:
            return Failure(str(error))
        except Exception as error:
            return Failure(f"{type(error).__name__}: {error}")

    def _predict(self, method: Method, job: Job) -> Predictions:
        cohort = self.cohort.with_views(job.choice.views)
        train, test = cohort.take(job.fold.train), cohort.take(job.fold.test).without_outcomes()
        if not train.event.any():
            raise InputError("None of the training patients has an event.")
        fitted = method.fit(train, Folders(job.place("tensorboard"), job.place("checkpoints")))
        risk = np.array(fitted.risk(test), np.float64)
        if fitted.baseline is None:
            known = _training_risks(fitted, train)
            cutoffs = np.quantile(known, np.arange(1, len(GROUPS)) / len(GROUPS))
            risk[np.isnan(risk)] = known.mean()
        else:
            cutoffs = fitted.baseline.cutoffs
            if np.isnan(risk).any():
                risk[np.isnan(risk)] = _training_risks(fitted, train).mean()
        survival = fitted.survival(risk, self.times)
        if not np.isfinite(risk).all() or (survival is not None and np.isnan(survival).any()):
            raise ArithmeticError("the model's predictions are not finite")
        survival = None if survival is None else survival.round(6)
        return Predictions(risk, np.searchsorted(cutoffs, risk), survival, plain(dict(fitted.details)))


def plain(content: Any) -> Any:
    """`content` as JSON holds it: lists for arrays, and None for what is not finite."""
    text = json.dumps(content, default=lambda array: array.tolist())
    return json.loads(text, parse_constant=lambda _: None)


def _training_risks(fitted: Fitted, train: Cohort) -> np.ndarray:
    risk = fitted.risk(train.without_outcomes())
    if np.isnan(risk).all():
        raise ArithmeticError("the model gives no patient a risk")
    return risk[~np.isnan(risk)]


def _safe(name: str) -> str:
    """A folder name that stays distinct from others, even where letter case does not count."""
    safe = re.sub(r"[^a-z0-9_+-]", "_", name.lower().replace("/", "--"))[:80]
    return safe if safe.replace("--", "/") == name else f"{safe}-{outputs.digest(name)[:6]}"
