"""A cohort as the padded tensors of the serving signature, in batches of bounded size."""

import io
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from PIL import Image

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.contract import Contract, ViewContract
from corrsurv_tf.cohort.views import EmbeddingView, TableView, View

Tensors = dict[str, np.ndarray]

BATCH_BYTES = 8 * 2**20
"""Of padded numbers or decoded pixels. A patient who is larger than this goes alone."""
BATCH_PATIENTS = 1024
"""Also the `max_batch_size` of export/batching.config: TF Serving refuses a larger request."""


def input_shape(view: ViewContract) -> tuple[int | None, ...]:
    """The shape of a view's input, with None for the patients and the patches."""
    shapes = {
        "table": (None, len(view.features)),
        "patches": (None, None),
        "embeddings": (None, None, view.width),
    }
    return shapes[view.kind]


def batch_rows(views: Mapping[str, View]) -> Iterator[np.ndarray]:
    """Consecutive patients, as many as fit in a batch once they are padded to the largest."""
    sizes = np.stack([_bytes(view) for view in views.values()], axis=1)
    start = 0
    while start < len(sizes):
        padded = np.maximum.accumulate(sizes[start : start + BATCH_PATIENTS]).sum(axis=1)
        count = max(1, int(np.sum(padded * np.arange(1, len(padded) + 1) <= BATCH_BYTES)))
        yield np.arange(start, start + count)
        start += count


def tensors(cohort: Cohort) -> Tensors:
    """The inputs of the signature. They hold no identifiers."""
    return {name: _tensor(view) for name, view in cohort.views.items()}


def synthetic_batch(contract: Contract) -> Tensors:
    """Made-up patients: two with every view, one for each view alone, and one with none."""
    random, count = np.random.default_rng(0), len(contract.views)
    present = np.vstack([np.ones((2, count)), np.eye(count), np.zeros((1, count))]).astype(bool)
    return {
        name: _synthetic(view, has_view, random)
        for (name, view), has_view in zip(contract.views.items(), present.T, strict=True)
    }


def _bytes(view: View) -> np.ndarray:
    if isinstance(view, TableView):
        return np.full(len(view.values), 4 * len(view.features))
    return view.counts * (4 * view.width if isinstance(view, EmbeddingView) else 3 * view.size**2)


def _tensor(view: View) -> np.ndarray:
    if isinstance(view, TableView):
        return view.values
    if isinstance(view, EmbeddingView):
        return _pad_embeddings([view.read(row) for row in range(len(view.files))], view.width)
    return _pad_patches([[path.read_bytes() for path in paths] for paths in view.paths])


def _pad_embeddings(patients: Sequence[np.ndarray], width: int) -> np.ndarray:
    padded = np.full((len(patients), max(1, *map(len, patients)), width), np.nan, np.float32)
    for row, embeddings in zip(padded, patients, strict=True):
        row[: len(embeddings)] = embeddings
    return padded


def _pad_patches(patients: Sequence[Sequence[bytes]]) -> np.ndarray:
    most = max(1, *map(len, patients))
    return np.array([[*patches, *[b""] * (most - len(patches))] for patches in patients], object)


def _synthetic(view: ViewContract, present: np.ndarray, random: np.random.Generator) -> np.ndarray:
    counts = np.where(np.arange(len(present)) == 0, 2, present)
    if view.kind == "patches":
        assert view.size
        images = [_synthetic_patch(view.size, form, random) for form in ("JPEG", "PNG")]
        return _pad_patches([images[:count] for count in counts])
    width = view.width or len(view.features)
    centre = np.nan_to_num(np.array(view.centre or [0] * width, float))
    spread = np.nan_to_num(np.array(view.spread or [1] * width, float))
    patients = [random.normal(centre, spread, (count, width)) for count in counts]
    if view.kind == "embeddings":
        return _pad_embeddings(patients, width)
    return _pad_embeddings(patients, width)[:, 0]


def _synthetic_patch(size: int, form: str, random: np.random.Generator) -> bytes:
    blocks = Image.fromarray(random.integers(90, 240, (16, 16, 3), dtype=np.uint8))
    encoded = io.BytesIO()
    blocks.resize((size, size), Image.Resampling.NEAREST).save(encoded, form)
    return encoded.getvalue()
