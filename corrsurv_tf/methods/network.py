"""What every network method shares. A recipe says only what to build, and in which stages to train it."""

import abc
import dataclasses
import functools
from typing import Any

import keras
import numpy as np

from corrsurv_tf.baseline import fit_baseline
from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.views import TableView
from corrsurv_tf.errors import InputError
from corrsurv_tf.methods.interface import Exportable, Folders, Method
from corrsurv_tf.methods.mixing import fit_mixture, view_patterns
from corrsurv_tf.methods.registry import frozen_encoder
from corrsurv_tf.methods.tuning import inner_folds
from corrsurv_tf.models.network import Architecture, Network
from corrsurv_tf.models.whole import Mixture, whole_model
from corrsurv_tf.preprocessing import Scaling, fit_transform
from corrsurv_tf.training import fronts
from corrsurv_tf.training.stages import Stage, run_stage
from corrsurv_tf.training.trainer import Trainer

LEAST_EVENTS = 5


@dataclasses.dataclass(eq=False)
class NetworkFit(Exportable):
    """Holds its own copy of the weights, and borrows its trainer's traces to score."""

    trainer: Trainer
    weights: list[list[np.ndarray]]
    mixture: Mixture

    def risk(self, cohort: Cohort) -> np.ndarray:
        network = self.trainer.network
        cohort = cohort.with_views(network.encoders)
        risk, seen = np.full(len(cohort), np.nan), cohort.present.any(axis=1)
        if seen.any():
            cohort, present = cohort.take(seen), cohort.present[seen].astype(np.float32)
            network.set_weights(self.weights)
            sources = fronts.sources_of(network, cohort, self.trainer.study)
            with fronts.naming_damage(sources):
                pooled = self.trainer.pooled(fronts.inputs_of(network, cohort, sources))
            risk[seen] = np.mean(self.mixture(network.fuse([pooled, present]), present), axis=1)
        return risk

    def keras_model(self, horizons: tuple[float, ...]) -> keras.Model:
        network = Network(self.trainer.network.architecture)
        network.set_weights(self.weights)
        return whole_model(network, self.mixture, self.baseline, horizons)


class NetworkMethod(Method):
    members = 1
    hidden = 128
    scaling: Scaling = "standard"

    @abc.abstractmethod
    def scorers(self) -> tuple[tuple[int, ...], ...]:
        """See `Architecture.scorers`."""

    @abc.abstractmethod
    def stages(self, cohort: Cohort, held_out: np.ndarray, architecture: Architecture) -> list[Stage]:
        """`held_out` is bool [patients, members]: whom each member must not train on."""

    def fit(self, cohort: Cohort, folders: Folders = Folders()) -> NetworkFit:
        cohort = cohort.with_views(self.views)
        cohort = cohort.take(cohort.present.any(axis=1))
        self._check(cohort)
        transforms = {
            name: fit_transform(view, self.study.model.max_features, self.scaling)
            for name, view in cohort.views.items()
            if isinstance(view, TableView)
        }
        branches = tuple(
            fronts.branch_of(name, view, transforms.get(name), self._frozen(name), self.hidden, self.study)
            for name, view in cohort.views.items()
        )
        trainer = self._trainer(branches)
        network = trainer.network
        network.initialise(self.study.seed)
        kinds = np.column_stack([cohort.has_outcome, cohort.event, cohort.present])
        strata = np.unique(kinds, axis=0, return_inverse=True)[1]
        held_out = np.column_stack(inner_folds(strata, self.study.seed)[: self.members])
        sources = fronts.sources_of(network, cohort, self.study)
        with fronts.naming_damage(sources):
            fronts.fit_fronts(network, transforms, sources)
            inputs = fronts.inputs_of(network, cohort, sources)
            stages = [
                run_stage(trainer, stage, inputs, folders.tensorboard, folders.checkpoints)
                for stage in self.stages(cohort, held_out, network.architecture)
            ]
            pooled = trainer.pooled(inputs)
        fitted = self._output(trainer, cohort, pooled, held_out & cohort.has_outcome[:, None])
        fitted.details = {"stages": stages, **_view_correlation(stages)}
        return fitted

    def _output(
        self, trainer: Trainer, cohort: Cohort, pooled: np.ndarray, held_out: np.ndarray
    ) -> NetworkFit:
        network, present = trainer.network, cohort.present.astype(np.float32)
        network.mask.typical.assign(np.einsum("pvmu,pv->vmu", pooled, present / present.sum(axis=0)))
        patterns = view_patterns(self.views)
        scores = [network.fuse([pooled, present * pattern]).numpy() for pattern in patterns]
        mixture = fit_mixture(cohort, patterns, scores, held_out, np.ones((len(patterns), 1)), 0.5)
        fitted = NetworkFit(trainer, network.get_weights(), mixture)
        patient, member = np.nonzero(held_out)
        risk = np.array(mixture(scores[-1], present), np.float64)[patient, member]
        fitted.baseline = fit_baseline(cohort.time[patient], cohort.event[patient], risk)
        return fitted

    def _frozen(self, view: str) -> bool:
        return frozen_encoder(self.study, view, None) is not None

    @functools.cached_property
    def _trainer(self) -> Any:
        """Folds have the same branches, so they share one trainer and its traces."""
        attention = self.study.model.pooling == "attention"
        return functools.lru_cache(1)(
            lambda branches: Trainer(
                Architecture(branches, self.members, self.scorers(), attention), self.study
            )
        )

    def _check(self, cohort: Cohort) -> None:
        for seen in self.scorers():
            events = cohort.event[cohort.present[:, seen].all(axis=1)].sum()
            if events < LEAST_EVENTS:
                names = " and ".join(self.views[view] for view in seen)
                raise InputError(
                    f"Too few events to train a network: {events} among the training patients who have "
                    f"{names}. It takes {LEAST_EVENTS}.\nCheck which value counts as the event, or add patients."
                )


def _view_correlation(stages: list[dict[str, Any]]) -> dict[str, float]:
    first = stages[0]
    if first["name"] != "correlation":
        return {}
    return {"view_correlation": max(first["validation_correlation"])}
