"""tf.data pipelines, strategies, the one training loop, checkpoints and TensorBoard."""
