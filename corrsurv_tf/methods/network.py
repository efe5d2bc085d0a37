"""What every network method shares. A recipe says only what to build, and in which stages to train it."""

import abc
from typing import Any

import numpy as np

from corrsurv_tf.baseline import fit_baseline
from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.views import TableView
from corrsurv_tf.errors import InputError
from corrsurv_tf.methods.interface import Folders, Method
from corrsurv_tf.methods.mixing import fit_mixture, view_patterns
from corrsurv_tf.methods.network_fit import NetworkFit
from corrsurv_tf.methods.registry import frozen_encoder
from corrsurv_tf.methods.tuning import inner_folds
from corrsurv_tf.models.network import Architecture, Network
from corrsurv_tf.models.terms import Regressions
from corrsurv_tf.models.whole import Output
from corrsurv_tf.preprocessing import Scaling, TableTransform, fit_transform
from corrsurv_tf.training import fronts
from corrsurv_tf.training.pipeline import Inputs
from corrsurv_tf.training.stages import Stage, run_stage
from corrsurv_tf.training.trainer import Trainer

LEAST_EVENTS = 5


class NetworkMethod(Method):
    """The attributes and the methods that are not abstract are those of the paper's networks."""

    members = 1
    hidden = 128
    scaling: Scaling = "standard"
    pooling = "mean"
    encoder: str | None = None
    products = False
    share_spread = 0.5
    _trainer: Trainer | None = None

    @abc.abstractmethod
    def stages(self, cohort: Cohort, held_out: np.ndarray, architecture: Architecture) -> list[Stage]:
        """`held_out` is bool [patients, members]: whom each member must not train on."""

    def trains_on(self, cohort: Cohort) -> np.ndarray:
        """bool [patients]."""
        return np.all(cohort.present, axis=1)

    def regress(
        self, network: Network, cohort: Cohort, patterns: np.ndarray, held_out: np.ndarray
    ) -> tuple[Regressions | None, list[np.ndarray]]:
        """Any regressions that join the network, and their scores [patients, members, parts]."""
        return None, []

    def priors(self, patterns: np.ndarray, regressions: Regressions | None) -> list[tuple[str, np.ndarray]]:
        """For each score, its name and its expected share [patterns] of the risk."""
        return [("network", np.ones(len(patterns)))]

    def fit(self, cohort: Cohort, folders: Folders = Folders()) -> NetworkFit:
        cohort = cohort.with_views(self.views)
        cohort = cohort.take(self.trains_on(cohort))
        if cohort.event.sum() < LEAST_EVENTS:
            raise InputError(
                f"Too few events to train a network: {cohort.event.sum()} among the {len(cohort)} patients "
                f"who can train it on {' and '.join(self.views)}. It takes {LEAST_EVENTS}.\n"
                "Check which value counts as the event, or add patients."
            )
        kinds = np.column_stack([cohort.has_outcome, cohort.event, cohort.present])
        strata = np.unique(kinds, axis=0, return_inverse=True)[1]
        held_out = np.column_stack(inner_folds(strata, self.study.seed)[: self.members])
        trainer, inputs = self.set_up(cohort)
        with fronts.explaining_failures(inputs.bags):
            stages = [
                run_stage(trainer, stage, inputs, folders.tensorboard, folders.checkpoints)
                for stage in self.stages(cohort, held_out, trainer.network.architecture)
            ]
            pooled = trainer.pooled(inputs)
        fitted = self._with_output(trainer, cohort, pooled, held_out & cohort.has_outcome[:, None])
        fitted.details = {**fitted.details, "stages": stages, **_view_correlation(stages)}
        return fitted

    def set_up(self, cohort: Cohort) -> tuple[Trainer, Inputs]:
        """A fresh network whose fronts are fitted on `cohort`, and that cohort as the network sees it."""
        transforms = {
            name: fit_transform(view, self.study.model.max_features, self.scaling)
            for name, view in cohort.views.items()
            if isinstance(view, TableView)
        }
        trainer = self._trainer_for(cohort, transforms)
        trainer.network.initialise(self.study.seed)
        sources = fronts.sources_of(trainer.network, cohort, self.study)
        with fronts.explaining_failures(sources):
            fronts.fit_fronts(trainer.network, transforms, sources)
        return trainer, fronts.inputs_of(trainer.network, cohort, sources)

    def _trainer_for(self, cohort: Cohort, transforms: dict[str, TableTransform]) -> Trainer:
        """Folds have the same architecture, so they share one trainer and its traces."""
        branches = []
        for name, view in cohort.views.items():
            frozen = frozen_encoder(self.study, name, self.encoder) is not None
            branches.append(
                fronts.branch_of(name, view, transforms.get(name), frozen, self.hidden, self.study)
            )
        attention = (self.study.model.pooling or self.pooling) == "attention"
        architecture = Architecture(tuple(branches), self.members, attention, self.products)
        if self._trainer is None or self._trainer.network.architecture != architecture:
            self._trainer = Trainer(architecture, self.study)
        return self._trainer

    def _with_output(
        self, trainer: Trainer, cohort: Cohort, pooled: np.ndarray, held_out: np.ndarray
    ) -> NetworkFit:
        network, present = trainer.network, cohort.present.astype(np.float32)
        share_of_view = present / present.sum(axis=0).clip(1)
        network.mask.typical.assign(np.einsum("pvmu,pv->vmu", pooled, share_of_view))
        patterns = view_patterns(self.views)
        regressions, more = self.regress(network, cohort, patterns, held_out)
        scores = [
            np.concatenate([network.fuse([pooled, present * each]), *more], axis=2) for each in patterns
        ]
        names, priors = zip(*self.priors(patterns, regressions), strict=True)
        mixture = fit_mixture(cohort, patterns, scores, held_out, np.column_stack(priors), self.share_spread)
        patient, member = np.nonzero(held_out)
        risk = np.array(mixture(scores[-1], present), np.float64)[patient, member]
        baseline = fit_baseline(cohort.time[patient], cohort.event[patient], risk)
        fitted = NetworkFit(trainer, network.get_weights(), Output(regressions, mixture, baseline))
        shares = {name: float(share) for name, share in zip(names, mixture.shares[-1], strict=True) if share}
        fitted.details = {"weights": shares} if len(shares) > 1 else {}
        return fitted


def _view_correlation(stages: list[dict[str, Any]]) -> dict[str, float]:
    first = [stage for stage in stages if stage["name"] == "correlation"]
    return {"view_correlation": max(first[0]["validation_correlation"])} if first else {}
