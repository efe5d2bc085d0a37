"""A frozen encoder's embedding of every patch, computed once."""

from pathlib import Path

import h5py
import numpy as np

from corrsurv_tf.cohort.views import EmbeddingFile, EmbeddingView, PatchView
from corrsurv_tf.features.cache import content_key, recipe_folder, unreadable
from corrsurv_tf.outputs import replacing
from corrsurv_tf.progress import log, progress
from corrsurv_tf.runtime import start_tensorflow

_RECIPE = 1
"""Raise this whenever `load_encoder` or the decoding gives other numbers."""
_DATASET = "features"
_BATCH = 8


def embed(view: PatchView, encoder: str) -> EmbeddingView:
    """One row for each of the view's paths, in order. Each patient is cached as soon as they are done."""
    start_tensorflow()
    from corrsurv_tf.models.pretrained import fingerprint

    folder = recipe_folder("embeddings", _RECIPE, fingerprint(encoder), view.size)
    files = {paths: folder / f"{content_key(paths)}.h5" for paths in view.paths if paths}
    left = {file: paths for paths, file in files.items() if not file.exists()}
    if left:
        _compute(left, encoder, view.size)
    return EmbeddingView(
        tuple((EmbeddingFile(files[paths], _DATASET, len(paths)),) if paths else () for paths in view.paths),
        _width(next(iter(files.values()))) if files else 0,
    )


def _compute(patients: dict[Path, tuple[Path, ...]], encoder: str, size: int) -> None:
    import tensorflow as tf

    from corrsurv_tf.models.pretrained import load_encoder

    total = sum(map(len, patients.values()))
    log.info(f"Embedding {total} patches with {encoder}.")
    model = load_encoder(encoder, size)
    run = tf.function(lambda batch: model(batch, training=False), [tf.TensorSpec([None, size, size, 3])])
    with progress(None, "Embedding", total, unit="patch") as bar:
        for file, paths in patients.items():
            rows = []
            for start in range(0, len(paths), _BATCH):
                rows.append(run(np.stack([_pixels(path, size) for path in paths[start : start + _BATCH]])))
                bar.update(len(rows[-1]))
            with replacing(file) as scratch, h5py.File(scratch, "w") as opened:
                opened[_DATASET] = np.concatenate(rows)


def _pixels(path: Path, size: int) -> np.ndarray:
    import tensorflow as tf

    from corrsurv_tf.layers.bags import decode_patch

    # The exported model's own decoder, because JPEG decoders differ by a few grey levels.
    try:
        return decode_patch(tf.constant(path.read_bytes()), size).numpy().astype(np.float32)
    except tf.errors.InvalidArgumentError:
        raise unreadable(path, size) from None


def _width(file: Path) -> int:
    with h5py.File(file) as opened:
        return opened[_DATASET].shape[1]
