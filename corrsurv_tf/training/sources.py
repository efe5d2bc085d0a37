"""Where patches and embeddings come from: a chunk at a time, on the host."""

import numpy as np
import tensorflow as tf

from corrsurv_tf.cohort.views import EmbeddingView, PatchView
from corrsurv_tf.errors import InputError
from corrsurv_tf.layers.bags import decode_patch
from corrsurv_tf.layers.stain import jitter_stain

_CHUNK_PIXELS = 2**23  # eight patches of 1024 pixels: under 1 GB with the CNN's activations
# Once input pixels x 32 filters x 4 bytes overflow an int32, oneDNN's gradient is a hundred times slower.
_MOST_CPU_PIXELS = 2**24 - 1
_CHUNK_NUMBERS = 2**22
_NUMBERS_KEPT = 2**26  # fewer embeddings than this, 256 MB, are read once and kept


class PixelSource:
    draw = 4

    def __init__(self, view: PatchView, jitter: bool) -> None:
        self.view, self.jitter = view, jitter
        self.chunk = max(1, _CHUNK_PIXELS // view.size**2)
        self.most_on_cpu = max(1, _MOST_CPU_PIXELS // view.size**2)
        self._paths = tf.constant([str(path) for paths in view.paths for path in paths], tf.string)

    def load(self, items: tf.Tensor, seeds: tf.Tensor | None) -> tf.Tensor:
        """uint8 [items, size, size, 3]. `items` count through all patients' patches; `seeds` augment them."""

        def one(index: tf.Tensor) -> tf.Tensor:
            pixels = self._decode(self._paths[items[index]])
            return pixels if seeds is None else self._augment(pixels, seeds[index])

        spec = tf.TensorSpec([self.view.size, self.view.size, 3], tf.uint8)
        if not self.view.counts.any():  # only padding can be asked for
            return tf.zeros([tf.size(items), *spec.shape], tf.uint8)
        return tf.map_fn(one, tf.range(tf.size(items)), fn_output_signature=spec)

    def name_damage(self) -> None:
        """Raises for the first patch that cannot be read."""
        for path in (path for paths in self.view.paths for path in paths):
            try:
                self._decode(tf.constant(str(path)))
            except tf.errors.OpError:
                raise InputError(
                    f"{path}: this patch is missing or damaged, or is no JPEG or PNG of {self.view.size} "
                    "pixels a side. Make it again, or take it out of the patch table."
                ) from None

    def _decode(self, path: tf.Tensor) -> tf.Tensor:
        return decode_patch(tf.io.read_file(path), self.view.size)

    def _augment(self, pixels: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        # Two flips and a transposition give all eight rotations and reflections of a square.
        coins = tf.random.stateless_uniform([3], seed) < 0.5
        flipped = tf.reverse(pixels, tf.where(coins[:2])[:, 0])
        turned = tf.cond(coins[2], lambda: tf.transpose(flipped, [1, 0, 2]), lambda: flipped)
        if self.jitter:
            turned = tf.cast(jitter_stain(tf.cast(turned, tf.float32), ~seed) + 0.5, tf.uint8)
        return tf.ensure_shape(turned, pixels.shape)


class EmbeddingSource:
    draw = 64

    def __init__(self, view: EmbeddingView) -> None:
        self.view = view
        self.chunk = self.most_on_cpu = max(1, _CHUNK_NUMBERS // view.width)
        self._starts = np.cumsum(view.counts) - view.counts
        self._kept = None
        if view.counts.sum() * view.width < _NUMBERS_KEPT:
            padding = np.zeros((1, view.width), np.float32)  # in case nobody has the view
            self._kept = tf.constant(np.concatenate([*map(view.read, range(len(view.files))), padding]))

    def load(self, items: tf.Tensor, seeds: tf.Tensor | None) -> tf.Tensor:
        """float32 [items, width]."""
        if self._kept is not None:
            return tf.gather(self._kept, items)
        return tf.ensure_shape(tf.numpy_function(self._read, [items], tf.float32), [None, self.view.width])

    def name_damage(self) -> None:
        for patient in range(len(self.view.files)):
            self.view.read(patient)

    def _read(self, items: np.ndarray) -> np.ndarray:
        distinct, places = np.unique(items, return_inverse=True)
        owner = np.searchsorted(self._starts, distinct, side="right") - 1
        parts = [self.view.read(row, distinct[owner == row] - self._starts[row]) for row in np.unique(owner)]
        return np.concatenate(parts)[places]


Source = PixelSource | EmbeddingSource
