"""The traced half of the training loop, the same on one device, several GPUs and several machines.

Replicas share the encoders' work. The head and the loss are cheap, so each replica computes them on the
embeddings of all, and both losses see the whole batch.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, Literal

import keras
import numpy as np
import tensorflow as tf

from corrsurv_tf.config.study import Study
from corrsurv_tf.models.network import Architecture, Network
from corrsurv_tf.models.objectives import correlation_objective, survival_objective
from corrsurv_tf.training.adam import Adam
from corrsurv_tf.training.chunked import ChunkedPass
from corrsurv_tf.training.pipeline import DROPOUT, Batch, Feed, Inputs, Pipeline, Plan, key, share_size
from corrsurv_tf.training.strategies import strategy_for

Loss = Literal["correlation", "survival"]
_WIDE = 100
_SCORED_AT_ONCE = 50_000  # patches whose embeddings are held together while scoring


@dataclasses.dataclass(frozen=True)
class Update:
    """What a training step does. Each distinct one is traced once."""

    loss: Loss
    rate: float
    trains_encoders: bool = True
    dropout: float = 0.0
    """The share of a wide table's values that a step hides. A narrow one loses fewer."""


class Trainer:
    """A network and its traces. All that a fit learns is in variables, so the next fold reuses both."""

    def __init__(self, architecture: Architecture, study: Study) -> None:
        self.study = study
        self.strategy = strategy_for(study.training.replicas)
        with self.strategy.scope():
            self.network = Network(architecture)
            self.variables = _values(self.network.trainable_variables)
            self.adam = Adam(self.variables)
        self._objectives: dict[Loss, keras.Model] = {}
        self._traces: dict[object, Callable] = {}

    def feeds(self, inputs: Inputs, plan: Plan, first_step: int = 0) -> Any:
        pipeline = Pipeline(inputs, plan, self.study.training.chunk, self.strategy.num_replicas_in_sync)
        return self.strategy.experimental_distribute_values_from_function(
            lambda replica: pipeline.feed(replica.replica_id_in_sync_group, first_step)
        )

    def train(self, update: Update, feeds: Any, first_step: int, steps: int) -> float:
        """Runs `steps` steps in one call, and returns their mean loss."""
        self._objective(update.loss)
        run = self._traced(update, functools.partial(self._steps, update))
        return float(run(feeds, tf.constant([first_step, first_step + steps]))) / steps

    def forward(self, feeds: Any) -> dict[str, tf.Tensor]:
        """The next batch, with its `pooled` embeddings and `scores`."""
        return self._traced("forward", self._forward_on_all)(feeds)

    def losses(self, loss: Loss, outputs: dict[str, tf.Tensor]) -> np.ndarray:
        """[members], from the result of `forward`."""
        self._objective(loss)
        return self._traced(loss, functools.partial(self._losses, loss))(outputs).numpy()

    def pooled(self, inputs: Inputs) -> np.ndarray:
        """[patients, views, members, units], from all of every patient's patches."""
        most = max([source.view.counts.max() for source in inputs.bags.values()], default=1)
        weights = np.ones((len(inputs.time), self.network.architecture.members))
        plan = Plan(weights, batch=max(1, _SCORED_AT_ONCE // max(most, 1)))
        feeds = self.feeds(inputs, plan)
        return np.concatenate([self.forward(feeds)["pooled"] for _ in range(plan.steps_per_epoch)])

    def loss_and_gradients(self, update: Update, feeds: Any) -> tuple[float, list[np.ndarray]]:
        """Of the next batch, without applying them: to check one division of the work against another."""

        def on_all(feeds: Any) -> tuple:
            return self._run(lambda feed: self._gradients(update, feed, tf.constant(0))[:2], feeds)

        self._objective(update.loss)
        loss, gradients = self._traced(("gradients", update), on_all)(feeds)
        return float(loss), [gradient.numpy() for gradient in gradients]

    def _gradients(self, update: Update, feed: Feed, step: tf.Tensor) -> tuple[tf.Tensor, list, list]:
        """On one replica: the whole batch's loss, its gradients, and their variables."""
        network, replica = self.network, tf.distribute.get_replica_context()
        batch = _dropped_out(next(feed.batches), update.dropout, key(self.study.seed, DROPOUT, step))
        passes = self._encode(batch, feed, training=update.trains_encoders)
        embeddings = {name: each.embeddings for name, each in passes.items()}
        with tf.GradientTape() as tape:
            tape.watch(embeddings)
            losses = self._losses(update.loss, self._outputs(batch, embeddings))
        head = _values(
            network.pool.trainable_variables if update.loss == "correlation" else network.head_variables
        )
        upstream, of_head = tape.gradient(losses, (embeddings, head))
        variables, gradients = head, [gradient / replica.num_replicas_in_sync for gradient in of_head]
        for name in passes if update.trains_encoders else ():
            own = _values(network.encoders[name].trainable_variables)
            variables = variables + own
            gradients += passes[name].gradients(tf.convert_to_tensor(upstream[name]), own)
        return tf.reduce_mean(losses), _over_replicas("SUM", gradients), variables

    def _steps(self, update: Update, feeds: Any, span: tf.Tensor) -> tf.Tensor:
        def on_replica(feed: Feed, step: tf.Tensor) -> tf.Tensor:
            loss, gradients, variables = self._gradients(update, feed, step)
            self.adam.apply(gradients, variables, step, update.rate)
            return loss

        def one_step(step: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            return step + 1, total + self._run(on_replica, feeds, step)

        return tf.while_loop(lambda step, _: step < span[1], one_step, (span[0], 0.0), parallel_iterations=1)[
            1
        ]

    def _forward_on_all(self, feeds: Any) -> dict[str, tf.Tensor]:
        def on_replica(feed: Feed) -> dict[str, tf.Tensor]:
            batch = next(feed.batches)
            passes = self._encode(batch, feed, training=False)
            outputs = self._outputs(batch, {name: each.embeddings for name, each in passes.items()})
            # Machines that round differently must still agree on when to stop.
            return outputs | {"scores": _over_replicas("MEAN", outputs["scores"])}

        return self._run(on_replica, feeds)

    def _encode(self, batch: Batch, feed: Feed, training: bool) -> dict[str, ChunkedPass]:
        def embed_next(name: str) -> tf.Tensor:
            if name in batch.tables:
                values = _own_rows(batch.tables[name])
            else:
                values = self.network.fronts[name](tf.cast(next(feed.chunks[name]), tf.float32))
            return self.network.encoders[name](values, training=training)

        items = {name: tf.shape(rows)[0] for name, rows in (batch.tables | batch.owners).items()}
        return {
            name: ChunkedPass(functools.partial(embed_next, name), batch.chunks.get(name), items[name])
            for name in self.network.encoders
        }

    def _outputs(self, batch: Batch, embeddings: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        pooled, scores = self.network.head(embeddings, batch.owners, batch.present)
        known = {name: getattr(batch, name) for name in ("time", "event", "weights", "present")}
        return {"pooled": pooled, "scores": scores, **known}

    def _losses(self, loss: Loss, outputs: dict[str, tf.Tensor]) -> tf.Tensor:
        objective = self._objective(loss)
        return objective({name: outputs[name] for name in objective.input})

    def _objective(self, loss: Loss) -> keras.Model:
        if loss not in self._objectives:
            architecture = self.network.architecture
            self._objectives[loss] = (
                survival_objective(architecture, self.study.model.ties)
                if loss == "survival"
                else correlation_objective(architecture)
            )
        return self._objectives[loss]

    def _run(self, function: Callable, *arguments: Any) -> Any:
        return self.strategy.experimental_local_results(self.strategy.run(function, arguments))[0]

    def _traced(self, name: object, function: Callable) -> Callable:
        if name not in self._traces:
            self._traces[name] = tf.function(function, autograph=False, reduce_retracing=True)
        return self._traces[name]


def _values(variables: list[keras.Variable]) -> list[tf.Variable]:
    return [variable.value for variable in variables]


def _over_replicas(operation: str, values: Any) -> Any:
    replica = tf.distribute.get_replica_context()
    return replica.all_reduce(operation, values) if replica.num_replicas_in_sync > 1 else values


def _own_rows(table: tf.Tensor) -> tf.Tensor:
    replica, rows = tf.distribute.get_replica_context(), tf.shape(table)[0]
    if replica.num_replicas_in_sync == 1:
        return table
    size = share_size(rows, replica.num_replicas_in_sync)
    return tf.gather(table, tf.minimum(replica.replica_id_in_sync_group * size + tf.range(size), rows - 1))


def _dropped_out(batch: Batch, rate: float, seed: tf.Tensor) -> Batch:
    """Drawn for the whole batch before replicas take their shares, so their number does not matter."""
    if not rate:
        return batch
    tables = {
        name: tf.nn.experimental.stateless_dropout(
            values, rate * min(1, values.shape[1] / _WIDE), seed + np.array([0, index << 32])
        )
        for index, (name, values) in enumerate(batch.tables.items())
    }
    return batch._replace(tables=tables)
