"""A fitted network method."""

import keras
import numpy as np

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.views import TableView
from corrsurv_tf.methods.interface import Exportable
from corrsurv_tf.models.network import Network
from corrsurv_tf.models.whole import Output, whole_model
from corrsurv_tf.training import fronts
from corrsurv_tf.training.trainer import Trainer


class NetworkFit(Exportable):
    """Holds its own copy of the weights, and borrows its trainer's traces to score."""

    def __init__(self, trainer: Trainer, weights: list[list[np.ndarray]], output: Output) -> None:
        self.trainer, self.weights, self.output = trainer, weights, output
        self.baseline = output.baseline

    def risk(self, cohort: Cohort) -> np.ndarray:
        network = self.trainer.network
        cohort = cohort.with_views(network.encoders)
        risk, seen = np.full(len(cohort), np.nan), cohort.has_a_view
        if seen.any():
            cohort, present = cohort.take(seen), cohort.present[seen].astype(np.float32)
            network.set_weights(self.weights)
            sources = fronts.sources_of(network, cohort, self.trainer.study)
            with fronts.explaining_failures(sources):
                pooled = self.trainer.pooled(fronts.inputs_of(network, cohort, sources))
            scores = network.fuse([pooled, present])
            if regressions := self.output.regressions:
                rows = {name: table.values for name, table in patient_tables(network, cohort).items()}
                scores = np.concatenate([scores, regressions(rows, list(cohort.views), present)], axis=2)
            risk[seen] = np.mean(self.output.mixture(scores, present), axis=1)
        return risk

    def keras_model(self, horizons: tuple[float, ...]) -> keras.Model:
        network = Network(self.trainer.network.architecture)
        network.set_weights(self.weights)
        return whole_model(network, self.output, horizons)


def patient_tables(network: Network, cohort: Cohort) -> dict[str, TableView]:
    """One row per patient of every view but raw pixels: a table as it is, and the mean of embeddings."""
    tables = {}
    for branch in network.architecture.branches:
        view = cohort.views[branch.name]
        if isinstance(view, TableView):
            tables[branch.name] = view
        elif embeddings := fronts.embeddings_of(branch, view):
            tables[branch.name] = embeddings.means()
    return tables
