"""The Cox and correlation losses, as pure tensor functions."""

import itertools
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

TIES = ("breslow", "efron")
_LOG_OF_ZERO = -1e30


def cox_loss(time: Any, event: Any, risk: Any, ties: str = "breslow", weights: Any = None) -> tf.Tensor:
    """The negative log partial likelihood per event, and 0 where there is none. O(n log n).

    With Breslow's ties, it is the mean over events i of log(sum of exp(risk_j) where t_j >= t_i) - risk_i.

    >>> round(float(cox_loss([1, 2], [1, 0], [0.0, 0.0])), 3)  # ln 2
    0.693

    Args:
        time, event: [patients].
        risk: [patients], or [patients, members] for the mean of several models' losses.
        weights: case weights as in R's `coxph`, shaped like `time` or `risk`. 0 leaves a patient out.
    """
    return tf.reduce_mean(cox_loss_by_member(time, event, risk, ties, weights))


def cox_loss_by_member(time: Any, event: Any, risk: Any, ties: str, weights: Any = None) -> tf.Tensor:
    """`cox_loss` of each column of `risk`: [members]."""
    if ties not in TIES:
        raise ValueError(f'`ties` must be "breslow" or "efron". Received: {ties!r}')
    time, event, risk = tf.reshape(_double(time), [-1]), _columns(event), tf.convert_to_tensor(risk)
    dtype = tf.float64 if risk.dtype == tf.float64 else tf.float32
    risk = _columns(risk)
    weights = _columns([1] if weights is None else weights)
    if not all(time.shape.is_compatible_with(other.shape[:1]) for other in (event, risk)):
        shapes = f"{time.shape}, {event.shape} and {risk.shape}"
        raise ValueError(f"`time`, `event` and `risk` must each have one row per patient. Received: {shapes}")

    @tf.custom_gradient
    def loss_of(risk: tf.Tensor) -> tuple[tf.Tensor, Any]:
        loss, gradient = _partial_likelihood(time, event, risk, weights, efron=ties == "efron")
        return loss, lambda upstream: upstream * gradient

    return tf.cast(loss_of(risk), dtype)


def _partial_likelihood(
    time: tf.Tensor, event: tf.Tensor, risk: tf.Tensor, weights: tf.Tensor, efron: bool
) -> tuple[tf.Tensor, tf.Tensor]:
    """The loss and its gradient. Sums over risk sets stay in log space, so any finite risks are exact.

    A tie is the patients who share a time, be it only one. Ties are sorted and summed, never patients.
    """
    # Bits hash several times faster than floats do, but those of -0.0 differ from those of 0.0.
    bits, place = tf.unique(tf.bitcast(tf.where(time == 0, tf.abs(time), time), tf.int64))
    ties = tf.size(bits)
    order = tf.math.top_k(tf.bitcast(bits, tf.float64), ties).indices  # latest first: a risk set is a prefix
    tie = tf.gather(tf.math.invert_permutation(order), place)

    def tie_sum(values: tf.Tensor) -> tf.Tensor:
        return tf.math.unsorted_segment_sum(values, tie, ties)

    log_hazard, deaths = risk + _log(weights), tf.broadcast_to(event * weights, tf.shape(risk))
    highest = tf.math.unsorted_segment_max(log_hazard, tie, ties)
    hazard = tf.exp(log_hazard - tf.gather(highest, tie))  # as a share of the highest in its tie
    log_at_risk = tf.math.cumulative_logsumexp(highest + tf.math.log(tie_sum(hazard)))
    tied_deaths = tie_sum(deaths)
    loss = tf.reduce_sum(tied_deaths * log_at_risk, 0) - tf.reduce_sum(deaths * risk, 0)
    gradient, increment = -deaths, tied_deaths
    if efron:
        dies = tf.sign(deaths)
        dying, scale = dies * hazard, tf.exp(highest - log_at_risk)
        log_left, per_left, gone_per_left = _efron_means(tie_sum(dies), scale * tie_sum(dying))
        loss += tf.reduce_sum(tied_deaths * log_left, 0)
        increment = tied_deaths * per_left
        gradient -= dying * tf.gather(scale * tied_deaths * gone_per_left, tie)
    log_increment = _log(increment) - tf.sign(increment) * log_at_risk
    cumulative = tf.exp(highest + tf.math.cumulative_logsumexp(log_increment, reverse=True))
    gradient += hazard * tf.gather(cumulative, tie)
    per_event = tf.math.reciprocal_no_nan(tf.reduce_sum(tied_deaths, 0))
    return loss * per_event, gradient * per_event


def _efron_means(deaths: tf.Tensor, share: tf.Tensor) -> list[tf.Tensor]:
    """For the k-th of a tie's d `deaths`, k/d of them are gone, and with them k/d of their hazard.

    That hazard is a `share` of the risk set's, of which 1 - gone * share is then left. Returns each tie's
    means over k of log(left), 1 / left and gone / left.
    """
    counts = tf.reshape(deaths, [-1])
    ends = tf.cumsum(counts)
    # One entry per death, tie after tie. tf.repeat would take memory for ties x the most deaths in one.
    tie = tf.cumsum(tf.math.bincount(tf.cast(ends, tf.int32)))[:-1]
    nth = tf.cast(tf.range(tf.size(tie)), tf.float64) - tf.gather(ends - counts, tie)
    gone = nth / tf.gather(counts, tie)
    left = 1 - gone * tf.gather(tf.reshape(share, [-1]), tie)
    sums = (
        tf.math.unsorted_segment_sum(each, tie, tf.size(counts))
        for each in (tf.math.log(left), 1 / left, gone / left)
    )
    return [tf.reshape(each, tf.shape(deaths)) / tf.maximum(deaths, 1) for each in sums]


def correlation_loss(embeddings: Sequence[Any], weights: Any = None) -> tf.Tensor:
    """Minus the Pearson correlation across patients, averaged over units and over pairs of views.

    A constant unit has a correlation of 0 and no gradient.

    Args:
        embeddings: two or more, each [patients, units] or [patients, members, units].
        weights: [patients] or [patients, members].
    """
    return tf.reduce_mean(correlation_loss_by_member(embeddings, weights))


def correlation_loss_by_member(embeddings: Sequence[Any], weights: Any = None) -> tf.Tensor:
    """`correlation_loss` of each member: [members]."""
    views = [tf.cast(embedding, tf.float32) for embedding in embeddings]
    if len(views) < 2 or not all(view.shape.is_compatible_with(views[0].shape) for view in views):
        shapes = [tuple(view.shape) for view in views]
        raise ValueError(f"`embeddings` must be two or more tensors of one shape. Received: {shapes}")
    views = [view[:, None] if view.shape.rank == 2 else view for view in views]
    share = (
        tf.ones_like(views[0][..., :1])
        if weights is None
        else tf.cast(_columns(weights), tf.float32)[..., None]
    )
    share = tf.math.divide_no_nan(share, tf.reduce_sum(share, 0))
    scores = [_standard_scores(view, share) for view in views]
    pairs = [tf.reduce_sum(share * a * b, 0) for a, b in itertools.combinations(scores, 2)]
    return -tf.reduce_mean(tf.add_n(pairs), -1) / len(pairs)


def _standard_scores(units: tf.Tensor, share: tf.Tensor) -> tf.Tensor:
    mean = tf.stop_gradient(tf.reduce_sum(share * units, 0))  # a correlation's gradient in it is 0
    variance = tf.reduce_sum(share * tf.square(units - mean), 0)
    varies = variance > 1e-10 * tf.square(mean) + 1e-16  # by more than float32's rounding
    return (units - mean) * tf.where(varies, tf.math.rsqrt(tf.where(varies, variance, 1.0)), 0.0)


def _double(values: Any) -> tf.Tensor:
    """float64 from the start, because float32 would tie times that differ."""
    return tf.cast(tf.convert_to_tensor(values, dtype_hint=tf.float64), tf.float64)


def _columns(values: Any) -> tf.Tensor:
    values = _double(values)
    return values[:, None] if values.shape.rank == 1 else values


def _log(values: tf.Tensor) -> tf.Tensor:
    return tf.maximum(tf.math.log(values), _LOG_OF_ZERO)
