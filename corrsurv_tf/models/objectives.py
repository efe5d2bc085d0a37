"""A stage's loss as a functional model, from the whole batch to one loss per member.

A patient counts in a term only if they have all of its views, so a view's absence is never learned from.
"""

import keras
from keras import ops

from corrsurv_tf.layers import CorrelationLoss, CoxLoss
from corrsurv_tf.models.branches import UNITS
from corrsurv_tf.models.network import Architecture


def correlation_objective(architecture: Architecture) -> keras.Model:
    members, views = architecture.members, len(architecture.branches)
    inputs = _inputs(architecture, keras.Input((views, members, UNITS), name="pooled"))
    pooled = ops.unstack(inputs["pooled"], axis=1)
    pairs = architecture.pairs
    terms = [CorrelationLoss()([pooled[a], pooled[b], _weights(inputs, (a, b))]) for a, b in pairs]
    return keras.Model(inputs, ops.reshape(sum(terms) / len(pairs), (members,)))


def survival_objective(architecture: Architecture, ties: str) -> keras.Model:
    members, scorers = architecture.members, architecture.scorers
    inputs = _inputs(
        architecture,
        keras.Input((members, len(scorers)), name="scores"),
        keras.Input((), dtype="float64", name="time"),
        keras.Input((), name="event"),
    )
    weights = ops.stack([_weights(inputs, seen) for seen in scorers], axis=-1)
    columns = [ops.reshape(each, (-1, members * len(scorers))) for each in (inputs["scores"], weights)]
    terms = CoxLoss(ties)([inputs["time"], inputs["event"], *columns])
    return keras.Model(inputs, ops.mean(ops.reshape(terms, (members, len(scorers))), axis=1))


def _inputs(architecture: Architecture, *own: keras.KerasTensor) -> dict[str, keras.KerasTensor]:
    weights = keras.Input((architecture.members,), name="weights")
    present = keras.Input((len(architecture.branches),), name="present")
    return {each.name: each for each in (*own, weights, present)}


def _weights(inputs: dict[str, keras.KerasTensor], views: tuple[int, ...]) -> keras.KerasTensor:
    weights = inputs["weights"]
    for view in views:
        weights = weights * inputs["present"][:, view : view + 1]
    return weights
