"""This machine's own speed on the paper's model, and whether many devices give the gradient of one.

It uses every GPU. Without any, the CPU is split into two logical devices. It needs no data and no peer.
"""

from collections.abc import Iterator

import numpy as np

from corrsurv_tf.runtime import start_tensorflow
from tools.benchmarks._studies import Stepper, study_file
from tools.benchmarks.harness import Row, median_seconds


def run() -> Iterator[Row]:
    start_tensorflow()
    import tensorflow as tf

    from corrsurv_tf.training.strategies import strategy_for

    gpus = len(tf.config.list_physical_devices("GPU"))
    many, kind = gpus or 2, "GPU" if gpus else "CPU"
    strategy_for(many)
    cases = [(1, "float32", 64), (1, "float32", 8), (many, "float32", 64), (many, "bfloat16", 64)]
    expected = None
    for replicas, precision, chunk in dict.fromkeys(cases):
        settings = (f"replicas={replicas}", f"precision={precision}", f"chunk={chunk}", "batch=all")
        stepper = Stepper(study_file(16, 4, 256), "deepcorrsurv", *(f"training.{each}" for each in settings))
        for variable in stepper.trainer.network.head_variables:  # its last starts at 0, and blocks gradients
            variable.assign(np.random.default_rng(0).normal(0, 0.1, variable.shape))
        gradient = np.concatenate(
            stepper.trainer.loss_and_gradients(stepper.update, stepper.feeds)[1], axis=None
        )
        expected = gradient if expected is None else expected
        yield Row(
            f"a step on 64 patches of 256 pixels: {replicas} {kind}, {precision}, chunk {chunk}",
            median_seconds(stepper.epochs(), 9),
            note=f"gradient differs by {np.linalg.norm(gradient - expected) / np.linalg.norm(expected):.0e}",
        )
