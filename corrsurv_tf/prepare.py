"""The one door to data for the verbs: a study's slides to patches to features, each step cached."""

import dataclasses
from collections.abc import Sequence

from corrsurv_tf.cohort.cohort import StudyData
from corrsurv_tf.cohort.contract import Contract, ViewContract
from corrsurv_tf.cohort.views import EmbeddingView, PatchView, TableView, View
from corrsurv_tf.config.study import Study
from corrsurv_tf.config.tiling import TilingSettings
from corrsurv_tf.config.views import COVARIATES, ViewSettings
from corrsurv_tf.errors import InputError, examples
from corrsurv_tf.methods.registry import PAPER, Choice, choose_all
from corrsurv_tf.progress import log


def load(study: Study, labels: Sequence[str]) -> tuple[StudyData, list[Choice]]:
    """Reads the study, and gives each view the form in which the methods named by `labels` see it."""
    from corrsurv_tf.cohort.reading import read_study
    from corrsurv_tf.cohort.summary import summary

    choices = choose_all(labels, [*study.views, *([COVARIATES] if study.covariates else [])])
    paper = any(label.strip().lower() == PAPER for label in labels)
    data = read_study(tiled(study), complete=list(study.views)[:2] if paper else ())
    log.info(summary(data))
    views = {
        name: _as_seen(study, name, view, [choice for choice in choices if name in choice.views])
        for name, view in data.cohort.views.items()
    }
    return dataclasses.replace(data, cohort=dataclasses.replace(data.cohort, views=views)), choices


def load_for_model(study: Study, contract: Contract, outcomes: bool) -> StudyData:
    """Reads the study as a fitted model expects it. Slides are tiled as the model's own were."""
    from corrsurv_tf.cohort.aligning import read_for_model

    return read_for_model(tiled_for_model(study, contract), contract, outcomes, table_of)


def tiled_for_model(study: Study, contract: Contract) -> Study:
    views = dict(study.views)
    for name, view in study.views.items():
        if view.slides and name in contract.views:
            views[name] = _tiled_view(view, _as_trained(name, view, contract.views[name]))
    return study.model_copy(update={"views": views})


def tiled(study: Study) -> Study:
    """The study with every view of slides given its `patches`."""
    views = {
        name: _tiled_view(view, view.tiling) if view.slides else view for name, view in study.views.items()
    }
    return study.model_copy(update={"views": views})


def _tiled_view(view: ViewSettings, tiling: TilingSettings) -> ViewSettings:
    from corrsurv_tf.cohort.identifiers import matching
    from corrsurv_tf.slides.tiling import Job, cached_patches

    assert view.slides
    job = Job(view.slides, view.annotations, tiling, matching(view.id_pattern, view.id_map))
    return view.model_copy(update={"patches": cached_patches(job), "tiling": tiling})


def _as_trained(name: str, view: ViewSettings, expected: ViewContract) -> TilingSettings:
    """The model's way of drawing patches, with what only the new study knows about its own slides."""
    if expected.size is None:
        raise InputError(
            f'View "{name}": the model takes {expected.kind}, and the study file names slides.\n'
            "Make them from the slides in the way that the training ones were made, and name those instead."
        )
    if expected.tiling is None:
        if expected.mpp is None and "mpp" not in view.tiling.model_fields_set:
            raise InputError(
                f'View "{name}": the model was trained on patches of unknown resolution.\n'
                f"Give theirs in microns per pixel, for example: --set views.{name}.tiling.mpp=0.5"
            )
        return view.tiling.model_copy(update={"size": expected.size, "mpp": expected.mpp or view.tiling.mpp})
    # Other pathologists use other words for the same regions.
    own_labels = view.tiling.model_dump(include={"labels", "exclude"}, exclude_defaults=True)
    trained = expected.tiling.drawing() | own_labels
    if expected.tiling.labels and not view.annotations:
        log.warning(
            f'View "{name}": the model learned from regions labelled {examples(expected.tiling.labels)}. '
            "These slides have no annotations, so their patches come from all the tissue."
        )
        trained["labels"] = ()
    return view.tiling.model_copy(update=trained)


def _as_seen(study: Study, name: str, view: View, choices: list[Choice]) -> View:
    """`view` with the table and the embeddings that `choices` need."""
    if isinstance(view, TableView):
        return view
    if view.table is None and any(not choice.entry.network for choice in choices):
        if isinstance(view, PatchView):
            from corrsurv_tf.features.cellprofiler import resolution

            # The model keeps an estimate, so that new patients are measured alike, whoever comes with them.
            view = dataclasses.replace(view, mpp=resolution(view))
        view = dataclasses.replace(view, table=table_of(view))
    encoders = {encoder for choice in choices if (encoder := choice.encoder(study, name))}
    if isinstance(view, PatchView) and encoders:
        from corrsurv_tf.features.pretrained import embed

        if len(encoders) > 1:
            raise InputError(
                f'View "{name}": the methods need different encoders ({examples(sorted(encoders))}). '
                "Run them one at a time."
            )
        (encoder,) = encoders
        try:
            view = dataclasses.replace(view, encoder=encoder, embeddings=embed(view, encoder))
        except InputError as error:
            if not str(error).startswith(encoder):
                raise
            raise InputError(
                f"{error}\nTo train the paper's CNN instead: --set views.{name}.encoder=cnn"
            ) from None
    return view


def table_of(view: PatchView | EmbeddingView) -> TableView:
    """Images as the classical methods see them."""
    if isinstance(view, PatchView):
        from corrsurv_tf.features.cellprofiler import patient_table

        return patient_table(view)
    return view.means()
