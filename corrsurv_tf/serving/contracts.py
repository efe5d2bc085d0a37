"""Making a model's contract from its training cohort, and reading one back."""

import json
from collections.abc import Sequence
from pathlib import Path

import pydantic

from corrsurv_tf.baseline import GROUPS, Baseline
from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.contract import BaselineContract, Contract, ViewContract
from corrsurv_tf.cohort.views import EmbeddingView, TableView, View
from corrsurv_tf.config.study import Study
from corrsurv_tf.config.views import ViewSettings
from corrsurv_tf.errors import InputError
from corrsurv_tf.outputs import FORMAT_VERSION
from corrsurv_tf.serving.drift import centre_and_spread

CONTRACT_FILE = "contract.json"


def make_contract(
    study: Study,
    cohort: Cohort,
    method_label: str,
    views: Sequence[str],
    baseline: Baseline,
    horizons: Sequence[float],
) -> Contract:
    """The contract of a model that was fitted on `cohort`, and whose inputs are `views` in that order."""
    return Contract(
        method=method_label,
        views={name: _view_contract(cohort.views[name], study.views.get(name)) for name in views},
        horizons=tuple(horizons),
        groups=GROUPS,
        baseline=BaselineContract(
            times=tuple(baseline.times),
            cumulative_hazard=tuple(baseline.cumulative_hazard),
            quantiles=tuple(baseline.quantiles),
        ),
        endpoint=cohort.endpoint,
        unit=cohort.unit,
        simulated=study.simulated,
    )


def parse_contract(text: str | bytes, source: object) -> Contract:
    """The contract in `text`. Messages name `source`, its file or URL."""
    try:
        fields = json.loads(text)
        newer = fields["format_version"] > FORMAT_VERSION
        if not newer:
            return Contract.model_validate(fields)
    except (ValueError, KeyError, TypeError, RecursionError, pydantic.ValidationError):
        raise InputError(f"{source}: the model's contract is damaged. Export the model again.") from None
    raise InputError(f"{source}: this model was written by a newer corrsurv. Upgrade corrsurv to use it.")


def _view_contract(view: View, settings: ViewSettings | None) -> ViewContract:
    centre, spread = centre_and_spread(view)
    if isinstance(view, TableView):
        return ViewContract(
            kind="table",
            features=view.features,
            levels=dict(view.levels),
            stages=view.stages,
            centre=centre,
            spread=spread,
        )
    if isinstance(view, EmbeddingView):
        return ViewContract(kind="embeddings", width=view.width, centre=centre, spread=spread)
    # The resolution that was assumed for the training slides says nothing of anyone else's.
    tiling = settings.tiling.model_copy(update={"slide_mpp": None}) if settings and settings.slides else None
    encoder = licence = None
    if view.encoder:
        from corrsurv_tf.models import pretrained

        licence = pretrained.licence(view.encoder)
        encoder = view.encoder if view.encoder.startswith("hf://") else Path(view.encoder).name
    return ViewContract(
        kind="patches",
        size=view.size,
        mpp=view.mpp,
        tiling=tiling,
        encoder=encoder,
        licence=licence,
        centre=centre,
        spread=spread,
    )
