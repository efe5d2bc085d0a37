"""Making a model's contract from its training cohort, and reading one back."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from corrsurv_tf.baseline import GROUPS, Baseline
from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.contract import BaselineContract, Contract, ViewContract
from corrsurv_tf.cohort.views import EmbeddingView, PatchView, TableView, View
from corrsurv_tf.config.study import Study
from corrsurv_tf.config.views import ViewSettings
from corrsurv_tf.errors import InputError
from corrsurv_tf.methods.registry import choose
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
    network = choose(method_label, list(cohort.views)).entry.network
    return Contract(
        method=method_label,
        views={name: _view_contract(cohort.views[name], study.views.get(name), network) for name in views},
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
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{source}: the model's contract is damaged. Export the model again.") from None
    raise InputError(f"{source}: this model was written by a newer corrsurv. Upgrade corrsurv to use it.")


def _view_contract(view: View, settings: ViewSettings | None, network: bool) -> ViewContract:
    """A classical method sees images through their table, so that is what its model takes."""
    seen = view if network or isinstance(view, TableView) else view.table
    assert seen is not None
    fields: dict[str, Any] = dict(zip(("centre", "spread"), centre_and_spread(seen), strict=True))
    if isinstance(view, PatchView):
        fields |= {"size": view.size, "mpp": view.mpp}
    if settings and settings.slides:
        # The resolution that was assumed for the training slides says nothing of anyone else's.
        fields["tiling"] = settings.tiling.model_copy(update={"slide_mpp": None})
    if isinstance(seen, TableView):
        return ViewContract(
            kind="table", features=seen.features, levels=dict(seen.levels), stages=seen.stages, **fields
        )
    if isinstance(seen, EmbeddingView):
        return ViewContract(kind="embeddings", width=seen.width, **fields)
    if seen.encoder:
        from corrsurv_tf.models import pretrained

        name = seen.encoder if seen.encoder.startswith("hf://") else Path(seen.encoder).name
        fields |= {"encoder": name, "licence": pretrained.licence(seen.encoder)}
    return ViewContract(kind="patches", **fields)
