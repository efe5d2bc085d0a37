"""One pass over a view: the patients' values at its cuts, and the risk of each of its patches."""

import dataclasses
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from corrsurv_tf.cohort.views import EmbeddingView, PatchView, TableView, View
from corrsurv_tf.explaining.wiring import CutModel
from corrsurv_tf.progress import log, progress
from corrsurv_tf.serving.batches import batch_rows
from corrsurv_tf.training.fronts import explaining_failures
from corrsurv_tf.training.sources import PixelSource

_PATCHES_AT_ONCE = 2048


@dataclasses.dataclass(frozen=True, eq=False)
class Summary:
    values: list[np.ndarray]
    """One array [patients, ...] for each cut."""
    present: np.ndarray
    patch_risks: np.ndarray | None = None
    """[all patients' patches]: the risk of a patient who had only that patch, and no other view."""


def summarise(model: CutModel, name: str, view: View) -> Summary:
    if isinstance(view, TableView):
        blocks = [view.values[rows] for rows in batch_rows({name: view})]
        return Summary(_joined([model.summarise(name, len(block), block) for block in blocks]), view.present)
    if isinstance(view, EmbeddingView):
        return _pooled(model, name, view, view.read)
    encode = tf.function(model.encoders[name].call, [tf.TensorSpec([None], tf.string)], autograph=False)

    def read(patient: int) -> np.ndarray:
        return encode(tf.constant([path.read_bytes() for path in view.paths[patient]], tf.string)).numpy()

    with explaining_failures({name: PixelSource(view, jitter=False)}):
        if view.embeddings and view.present.any():
            # The cache is keyed by the encoder's name, whose weights may have changed since training.
            first = int(view.present.argmax())
            own, cached = encode([view.paths[first][0].read_bytes()])[0], view.embeddings.read(first)[0]
            if own.shape == cached.shape and np.allclose(own, cached, rtol=1e-3, atol=1e-3):
                return _pooled(model, name, view.embeddings, view.embeddings.read)
            log.info(f"{view.encoder} has changed since training, so the model's own copy is used.")
        return _pooled(model, name, view, read)


def _pooled(
    model: CutModel, name: str, view: PatchView | EmbeddingView, read: Callable[[int], np.ndarray]
) -> Summary:
    values = [np.repeat(cut.typical[None], len(view.counts), axis=0) for cut in model.cuts[name]]
    present, risks = np.zeros(len(view.counts), bool), [np.empty(0, np.float32)]
    with progress(None, f"Scoring the patches of {name}", view.counts.sum(), "patch") as bar:
        for rows in batch_rows({name: view}):
            if not len(rows := rows[view.present[rows]]):
                continue
            items = np.concatenate([read(row) for row in rows])
            owner = np.repeat(np.arange(len(rows), dtype=np.int32), view.counts[rows])
            real = np.isfinite(items).reshape(len(items), -1).any(axis=1)  # the model takes NaN for padding
            present[rows[owner[real]]] = True
            pooled = model.summarise(name, len(rows), items[real], owner[real])
            for whole, part in zip(values, pooled, strict=True):
                whole[rows] = part
            risks.append(np.where(real, _each_alone(model, name, items), np.nan))
            bar.update(len(items))
    return Summary(values, present, np.concatenate(risks))


def _each_alone(model: CutModel, name: str, items: np.ndarray) -> np.ndarray:
    blocks = np.array_split(items, len(items) // _PATCHES_AT_ONCE + 1)
    alone = (model.summarise(name, len(each), each, np.arange(len(each), dtype=np.int32)) for each in blocks)
    return np.concatenate([model.risk_alone(name, summary) for summary in alone])


def _joined(batches: list[list[np.ndarray]]) -> list[np.ndarray]:
    return [np.concatenate(parts) for parts in zip(*batches, strict=True)]
