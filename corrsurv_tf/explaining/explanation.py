"""Everything that `explain` finds, for a model and a cohort that was read for it."""

import dataclasses
from collections.abc import Mapping

import keras
import numpy as np
import pandas as pd

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.contract import Contract
from corrsurv_tf.config.views import COVARIATES, ViewSettings
from corrsurv_tf.errors import InputError, examples
from corrsurv_tf.explaining import correlation, positions
from corrsurv_tf.explaining.attribution import attribute
from corrsurv_tf.explaining.summaries import Summary, summarise
from corrsurv_tf.explaining.tables import Tables
from corrsurv_tf.explaining.wiring import CutModel
from corrsurv_tf.progress import log


@dataclasses.dataclass(frozen=True, eq=False)
class Explanation:
    """Each table is written as a CSV file of its name. docs/explain.md describes their columns."""

    contract: Contract
    members: int
    attributions: pd.DataFrame
    risks: pd.DataFrame
    view_shares: pd.DataFrame
    top_features: pd.DataFrame
    importance: pd.DataFrame
    correlations: pd.DataFrame
    patch_risks: pd.DataFrame

    def __repr__(self) -> str:
        return f"<Explanation of {self.contract.method} for {len(self.risks)} patients. See .importance>"


def explain_cohort(
    whole: keras.Model, contract: Contract, cohort: Cohort, settings: Mapping[str, ViewSettings]
) -> Explanation:
    """`settings` are the study's views, with slides already tiled."""
    model = CutModel(whole, list(contract.views))
    seen = np.asarray(cohort.present.any(axis=1))
    if not seen.any():
        raise InputError(f"No patient has any of the model's views ({examples(contract.views)}).")
    if not seen.all():
        log.warning(
            f"Left out, because they have none of the model's views: {examples(cohort.patients[~seen])}."
        )
    cohort = cohort.take(seen)
    summaries = {name: summarise(model, name, view) for name, view in cohort.views.items()}
    present = np.column_stack([summary.present for summary in summaries.values()])
    found = attribute(model, contract, {name: own.values for name, own in summaries.items()}, present)
    risks = pd.DataFrame(
        {"patient_id": cohort.patients, "risk": found.risk, "reference_risk": found.reference}
    )
    risks["views_used"] = ["+".join(np.array(model.views)[row]) for row in present]
    patches = [
        positions.locate(cohort, name, settings[name]).assign(risk=summary.patch_risks)
        for name, summary in summaries.items()
        if summary.patch_risks is not None and len(summary.patch_risks)
    ]
    tables = Tables(cohort, present, found)
    return Explanation(
        contract,
        model.members,
        tables.attributions(),
        risks[present.any(axis=1)],
        tables.shares(),
        tables.leading(),
        tables.importance(),
        _correlations(model, contract, cohort, summaries),
        _joined(patches, [*positions.COLUMNS, "risk"]).dropna(subset="risk"),
    )


def _correlations(
    model: CutModel, contract: Contract, cohort: Cohort, summaries: Mapping[str, Summary]
) -> pd.DataFrame:
    images, tables = correlation.image_views(contract), []
    molecular = cohort.with_views(name for name in cohort.views if name not in (*images, COVARIATES))
    for name in (name for name in images if summaries[name].present.any()):
        rows = summaries[name].present
        values = [each[rows] for each in summaries[name].values]
        # A scaled table, where there is one: a network's own units were trained to follow the molecules.
        plain = [each[:, cut.plain] for each, cut in zip(values, model.cuts[name], strict=True)]
        numbers = min(plain, key=np.ndim).reshape(rows.sum(), -1)
        tables += correlation.correlate(molecular.take(rows), name, numbers, model.risk_alone(name, values))
    table = _joined(tables, correlation.COLUMNS)
    return table.sort_values("correlation", ascending=False, kind="stable", ignore_index=True)


def _joined(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)
