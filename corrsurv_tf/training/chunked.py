"""Running an encoder over a whole batch, when a replica holds only one chunk of its share at a time."""

from collections.abc import Callable

import tensorflow as tf


class ChunkedPass:
    """Embeds every chunk, gathers all replicas' embeddings, and can then back-propagate chunk by chunk.

    Only the last chunk's activations are kept. The others are computed again, so the gradient is exact, and
    a batch that fits in one chunk costs nothing extra.
    """

    def __init__(
        self, embed_next: Callable[[], tf.Tensor], chunks: tf.Tensor | None, items: tf.Tensor
    ) -> None:
        """`embed_next` gives the next chunk's [items, members, units]. `chunks` is None for a lone one."""
        self._embed_next, self._chunks = embed_next, chunks
        earlier = None if chunks is None else self._embed_earlier()
        with tf.GradientTape() as self._tape:
            self._last = own = embed_next()
        if earlier is not None:
            own = tf.ensure_shape(earlier.write(earlier.size(), self._last).concat(), self._last.shape)
        self._share = tf.shape(own)[0]
        self._replica = tf.distribute.get_replica_context()
        shared = self._replica.num_replicas_in_sync > 1
        self.embeddings = (self._replica.all_gather(own, axis=0) if shared else own)[:items]

    def gradients(self, upstream: tf.Tensor, variables: list[tf.Variable]) -> list[tf.Tensor]:
        """This replica's part of the gradient, given the loss's gradient in `embeddings`."""
        padding = self._share * self._replica.num_replicas_in_sync - tf.shape(upstream)[0]
        start = self._share * self._replica.replica_id_in_sync_group
        own = tf.pad(upstream, [[0, padding], [0, 0], [0, 0]])[start : start + self._share]
        total = self._tape.gradient(self._last, variables, own[-tf.shape(self._last)[0] :])
        if self._chunks is None:
            return total

        def add_next(chunk: tf.Tensor, done: tf.Tensor, total: list[tf.Tensor]) -> tuple:
            with tf.control_dependencies(total), tf.GradientTape() as tape:  # one chunk in memory at a time
                embeddings = self._embed_next()
            end = done + tf.shape(embeddings)[0]
            gradients = tape.gradient(embeddings, variables, own[done:end])
            return chunk + 1, end, [so_far + more for so_far, more in zip(total, gradients, strict=True)]

        return self._over_earlier(add_next, 0, total)[-1]

    def _embed_earlier(self) -> tf.TensorArray:
        done = tf.TensorArray(tf.float32, size=0, dynamic_size=True, infer_shape=False)
        return self._over_earlier(
            lambda chunk, done: (chunk + 1, done.write(chunk, self._embed_next())), done
        )[-1]

    def _over_earlier(self, body: Callable, *state: object) -> tuple:
        return tf.while_loop(
            lambda chunk, *_: chunk + 1 < self._chunks, body, (0, *state), parallel_iterations=1
        )
