"""The Cox loss and its gradient with Efron ties, beside torchsurv. Times are in days, so many are tied."""

import functools
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from corrsurv_tf.runtime import start_tensorflow
from tools.benchmarks.harness import Row, median_seconds, torch_peer


def run() -> Iterator[Row]:
    start_tensorflow()
    import tensorflow as tf

    from corrsurv_tf.losses import cox_loss

    @tf.function(autograph=False)
    def with_gradient(time: tf.Tensor, event: tf.Tensor, risk: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            tape.watch(risk)
            loss = cox_loss(time, event, risk, "efron")
        return tape.gradient(loss, risk)

    random = np.random.default_rng(0)
    for patients in (1_000, 10_000, 100_000, 1_000_000):
        risk = random.normal(size=patients).astype(np.float32)
        time, event = (
            np.ceil(random.exponential(1000, patients)).astype(np.float32),
            random.random(patients) < 0.6,
        )
        with tempfile.TemporaryDirectory() as scratch:
            np.savez(Path(scratch) / "data.npz", time=time, event=event, risk=risk)
            theirs = torch_peer("cox_loss", Path(scratch) / "data.npz")
        ours = median_seconds(functools.partial(with_gradient, *map(tf.constant, (time, event, risk))), 15)
        yield Row(f"Cox loss and gradient, {patients:,} patients", ours, "torchsurv", theirs)
