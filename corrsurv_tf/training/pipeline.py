"""tf.data streams of batches and of their patches.

Which patients and patches a step sees is a pure function of the seed and the step's number. Replicas, chunks
and a resumed run therefore all see the same.
"""

import dataclasses
import os
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from corrsurv_tf.training.sources import Source

ORDER, DRAW, AUGMENT, DROPOUT = range(4)
_DECODERS = min(os.cpu_count() or 1, 8)


@dataclasses.dataclass(frozen=True, eq=False)
class Inputs:
    """A cohort as a network sees it."""

    time: np.ndarray
    event: np.ndarray
    present: np.ndarray
    tables: dict[str, tf.Tensor]
    """Already through their fronts."""
    bags: dict[str, Source]


@dataclasses.dataclass(frozen=True, eq=False)
class Plan:
    """How to go through the patients who have a weight, over and over."""

    weights: np.ndarray
    """[patients, members]."""
    batch: int | None = None
    """The most patients in a step. None is everyone."""
    draws: dict[str, int] = dataclasses.field(default_factory=dict)
    """The most patches per patient in each view. By default, all."""
    seed: int = 0
    training: bool = False
    """Shuffles, draws anew and augments at every step."""
    backward: bool = False
    """Sends a step's chunks again, but for the last, for back-propagation."""

    @property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.weights.any(axis=1))

    @property
    def steps_per_epoch(self) -> int:
        return -(-len(self.rows) // (self.batch or len(self.rows)))


class Batch(NamedTuple):
    time: tf.Tensor
    event: tf.Tensor
    weights: tf.Tensor
    present: tf.Tensor
    tables: dict[str, tf.Tensor]
    owners: dict[str, tf.Tensor]
    """For each drawn patch, its patient's place in the batch."""
    chunks: dict[str, tf.Tensor]
    """How many chunks hold one replica's share of those patches."""


class Feed(NamedTuple):
    """One replica's iterators. Each replica gets the whole batch, and its own share of the patches."""

    batches: Any
    chunks: dict[str, Any]


def key(seed: Any, purpose: int, step: Any) -> tf.Tensor:
    return tf.stack([tf.cast(seed, tf.int64) * 4 + purpose, tf.cast(step, tf.int64)])


def share_size(items: tf.Tensor, replicas: int) -> tf.Tensor:
    """Shares are equal and never empty. The last ones are padded, and the padding is dropped again."""
    return tf.maximum(1, -(-items // replicas))


class Pipeline:
    def __init__(self, inputs: Inputs, plan: Plan, chunk: int | None, replicas: int) -> None:
        self.inputs, self.plan, self.replicas = inputs, plan, replicas
        self.chunk = {name: chunk or source.chunk for name, source in inputs.bags.items()}
        if not tf.config.list_physical_devices("GPU"):
            self.chunk = {name: min(size, inputs.bags[name].most_on_cpu) for name, size in self.chunk.items()}

    def feed(self, replica: int, first_step: int) -> Feed:
        if self.plan.steps_per_epoch == 1:  # the same patients at every step
            batch = self._batch(tf.constant(0, tf.int64))
            # Shapes are left open, so that one trace serves folds of any size.
            shapes = tf.nest.map_structure(_any_length, batch)
            variant = tf.data.experimental.to_variant(tf.data.Dataset.from_tensors(batch).repeat())
            batches = tf.data.experimental.from_variant(variant, shapes)
        else:
            batches = _steps(first_step).map(
                tf.autograph.experimental.do_not_convert(lambda i: self._batch(i))
            )
        chunks = {name: _iterator(self._chunks(name, replica, first_step)) for name in self.inputs.bags}
        return Feed(_iterator(batches), chunks)

    def _rows(self, step: tf.Tensor) -> tf.Tensor:
        rows, count, steps = tf.constant(self.plan.rows), len(self.plan.rows), self.plan.steps_per_epoch
        if self.plan.training and steps > 1:
            order = tf.random.stateless_uniform([count], key(self.plan.seed, ORDER, step // steps))
            rows = tf.gather(rows, tf.argsort(order, stable=True))
        return rows[step % steps * count // steps : (step % steps + 1) * count // steps]

    def _draw(self, name: str, step: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The step's patches, and their owners. A patient's are evenly spaced, from a random start."""
        rows, counts = self._rows(step), self.inputs.bags[name].view.counts
        first, have = tf.gather(np.cumsum(counts) - counts, rows), tf.gather(counts, rows)
        drawn = tf.minimum(have, self.plan.draws.get(name, counts.max()))
        seed = key(self.plan.seed, DRAW, step if self.plan.training else 0)
        start = tf.random.stateless_uniform(tf.shape(rows), seed, 0, 2**62, tf.int64) % tf.maximum(have, 1)
        places = tf.where(tf.sequence_mask(drawn))
        owner, nth = places[:, 0], places[:, 1]
        first, have, drawn, start = (tf.gather(each, owner) for each in (first, have, drawn, start))
        return first + (nth * have + start) // drawn, tf.cast(owner, tf.int32)

    def _batch(self, step: tf.Tensor) -> Batch:
        inputs, rows = self.inputs, self._rows(step)
        owners = {name: self._draw(name, step)[1] for name in inputs.bags}
        numbers = (inputs.event, self.plan.weights, inputs.present)
        event, weights, present = (tf.gather(values.astype(np.float32), rows) for values in numbers)
        return Batch(
            tf.gather(np.nan_to_num(inputs.time), rows),
            event,
            weights,
            present,
            tables={name: tf.gather(values, rows) for name, values in inputs.tables.items()},
            owners=owners,
            chunks={name: self._chunk_count(name, tf.size(owner)) for name, owner in owners.items()},
        )

    def _chunk_count(self, name: str, items: tf.Tensor) -> tf.Tensor:
        return -(-share_size(items, self.replicas) // self.chunk[name])

    def _chunks(self, name: str, replica: int, first_step: int) -> tf.data.Dataset:
        @tf.autograph.experimental.do_not_convert
        def of_step(step: tf.Tensor) -> tf.data.Dataset:
            items = self._draw(name, step)[0]
            size, count = share_size(tf.size(items), self.replicas), self._chunk_count(name, tf.size(items))
            places = tf.minimum(replica * size + tf.range(size), tf.size(items))
            shape, seed = [tf.size(items) + 1, 2], key(self.plan.seed, AUGMENT, step)
            seeds = tf.gather(tf.random.stateless_uniform(shape, seed, None, None, tf.int64), places)
            share = tf.data.Dataset.from_tensor_slices((tf.gather(tf.pad(items, [[0, 1]]), places), seeds))
            # The short chunk goes first, because all but the last are computed twice.
            short, earlier = (
                tf.cast(each, tf.int64) for each in (size - (count - 1) * self.chunk[name], count - 1)
            )
            chunks = share.take(short).batch(short).concatenate(share.skip(short).batch(self.chunk[name]))
            return chunks.concatenate(chunks.take(earlier)) if self.plan.backward else chunks

        @tf.autograph.experimental.do_not_convert
        def load(items: tf.Tensor, seeds: tf.Tensor) -> tf.Tensor:
            return self.inputs.bags[name].load(items, seeds if self.plan.training else None)

        return _steps(first_step).flat_map(of_step).map(load, num_parallel_calls=_DECODERS).prefetch(1)


def _any_length(tensor: tf.Tensor) -> tf.TensorSpec:
    return tf.TensorSpec([None, *tensor.shape[1:]] if tensor.shape.rank else [], tensor.dtype)


def _steps(first: int) -> tf.data.Dataset:
    return tf.data.Dataset.range(first, 2**62)


def _iterator(dataset: tf.data.Dataset) -> Any:
    options = tf.data.Options()
    options.autotune.enabled = False  # with it, destroying an iterator can stall for many seconds
    options.experimental_optimization.apply_default_optimizations = False
    options.experimental_optimization.inject_prefetch = False
    return iter(dataset.with_options(options))
