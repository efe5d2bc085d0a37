"""Between a cohort and a network: each view's branch, the fit of its front, and its data."""

import contextlib
from collections.abc import Iterator

import keras
import numpy as np
import tensorflow as tf

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.views import EmbeddingView, PatchView, TableView, View
from corrsurv_tf.config.study import Study
from corrsurv_tf.errors import InputError
from corrsurv_tf.layers.stain import Reinhard
from corrsurv_tf.layers.tables import ScaleTable
from corrsurv_tf.models.branches import Branch, EmbeddingBranch, PixelBranch, TableBranch
from corrsurv_tf.models.network import Network
from corrsurv_tf.preprocessing import TableTransform
from corrsurv_tf.training.pipeline import Inputs
from corrsurv_tf.training.sources import EmbeddingSource, PixelSource, Source

SMALLEST_PATCH = 16
_REFERENCE_PATCHES, _REFERENCE_EMBEDDINGS = 128, 4096


def branch_of(
    name: str, view: View, transform: TableTransform | None, frozen: bool, hidden: int, study: Study
) -> Branch:
    """`frozen` sends patches through the view's frozen encoder, in place of the paper's CNN."""
    if isinstance(view, TableView):
        assert transform is not None
        return TableBranch(name, len(view.features), transform.width, transform.knots.shape[1], hidden)
    if isinstance(view, EmbeddingView):
        return EmbeddingBranch(name, view.width, hidden)
    if frozen and view.embeddings:
        return EmbeddingBranch(name, view.embeddings.width, hidden, view.encoder, view.size)
    if view.size < SMALLEST_PATCH:
        raise InputError(
            f'View "{name}": its patches are {view.size} pixels wide. The CNN needs {SMALLEST_PATCH}.'
        )
    return PixelBranch(name, view.size, study.model.normalise_stain, study.training.precision)


def embeddings_of(branch: Branch, view: View) -> EmbeddingView | None:
    if isinstance(branch, EmbeddingBranch) and not isinstance(view, TableView):
        return view.embeddings if isinstance(view, PatchView) else view
    return None


def sources_of(network: Network, cohort: Cohort, study: Study) -> dict[str, Source]:
    sources: dict[str, Source] = {}
    for branch in network.architecture.branches:
        view = cohort.views[branch.name]
        if embeddings := embeddings_of(branch, view):
            sources[branch.name] = EmbeddingSource(embeddings)
        elif isinstance(view, PatchView):
            sources[branch.name] = PixelSource(view, study.training.jitter_stain)
    return sources


def fit_fronts(network: Network, transforms: dict[str, TableTransform], sources: dict[str, Source]) -> None:
    for name, transform in transforms.items():
        network.fronts[name].set_weights(ScaleTable.weights_of(transform))
    for name, source in sources.items():
        if isinstance(source, EmbeddingSource):
            _fit_scaling(network.fronts[name], source)
        elif isinstance(stain := network.fronts[name].layers[1], Reinhard):
            stain.adapt(source.load(item[None], None)[0] for item in _spread(source, _REFERENCE_PATCHES))


def inputs_of(network: Network, cohort: Cohort, sources: dict[str, Source]) -> Inputs:
    tables = {
        name: network.fronts[name](view.values)
        for name, view in cohort.views.items()
        if isinstance(view, TableView)
    }
    return Inputs(cohort.time, cohort.event, cohort.present, tables, sources)


@contextlib.contextmanager
def explaining_failures(sources: dict[str, Source]) -> Iterator[None]:
    """Turns TensorFlow's errors into ones that name the file or the cause."""
    try:
        yield
    except (tf.errors.UnavailableError, tf.errors.CancelledError, tf.errors.DeadlineExceededError):
        raise InputError("Another worker stopped. To resume, run the same command on every worker.") from None
    except tf.errors.ResourceExhaustedError:
        raise InputError(
            "The device ran out of memory. Lower training.chunk, which changes no result."
        ) from None
    except tf.errors.OpError:
        for source in sources.values():
            source.name_damage()
        raise


def _fit_scaling(front: keras.Model, source: EmbeddingSource) -> None:
    sample = source.load(_spread(source, _REFERENCE_EMBEDDINGS), None).numpy()
    known = np.ma.masked_invalid(sample.astype(np.float64))
    front.set_weights([known.mean(axis=0).filled(0), (1 / known.std(axis=0)).filled(0)])


def _spread(source: Source, most: int) -> tf.Tensor:
    count = source.view.counts.sum()
    return tf.constant(np.linspace(0, count, min(count, most), endpoint=False).astype(np.int64))
