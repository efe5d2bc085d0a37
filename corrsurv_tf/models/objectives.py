"""A stage's loss as a functional model, from the whole batch to one loss per member."""

import keras
from keras import ops

from corrsurv_tf.layers import CorrelationLoss, CoxLoss
from corrsurv_tf.models.branches import UNITS
from corrsurv_tf.models.network import Architecture


def correlation_objective(architecture: Architecture) -> keras.Model:
    """Each pair of views is correlated over the patients who have both."""
    members, views = architecture.members, len(architecture.branches)
    pooled = keras.Input((views, members, UNITS), name="pooled")
    weights, present = keras.Input((members,), name="weights"), keras.Input((views,), name="present")
    terms = [
        CorrelationLoss()([pooled[:, a], pooled[:, b], weights * (present[:, a] * present[:, b])[:, None]])
        for a, b in architecture.pairs
    ]
    return _by_name([pooled, weights, present], sum(terms) / len(terms), members)


def survival_objective(architecture: Architecture, ties: str) -> keras.Model:
    members = architecture.members
    time, event = keras.Input((), dtype="float64", name="time"), keras.Input((), name="event")
    scores, weights = keras.Input((members, 1), name="scores"), keras.Input((members,), name="weights")
    loss = CoxLoss(ties)([time, event, ops.squeeze(scores, -1), weights])
    return _by_name([time, event, scores, weights], loss, members)


def _by_name(inputs: list[keras.KerasTensor], loss: keras.KerasTensor, members: int) -> keras.Model:
    return keras.Model({each.name: each for each in inputs}, ops.reshape(loss, (members,)))
