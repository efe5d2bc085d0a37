"""The explanation as one page."""

import math
from typing import Any

import numpy as np
import pandas as pd

from corrsurv_tf.explaining import figures
from corrsurv_tf.explaining.correlation import COMPONENTS
from corrsurv_tf.explaining.explanation import Explanation
from corrsurv_tf.explaining.findings import findings, labels, mean_shares
from corrsurv_tf.explaining.heatmaps import FOLDER, FindBackdrop, HeatMap
from corrsurv_tf.explaining.tables import TOP
from corrsurv_tf.reporting.drawing import report_style, shortened, to_svg
from corrsurv_tf.reporting.numbers import MISSING, counted, p_value
from corrsurv_tf.reporting.page import Figure, Page, Section
from corrsurv_tf.reporting.tables import Table

_FEATURES, _PATCHES = 15, 8
_CAUTION = (
    "This page describes the model, not the disease, and says nothing of the model's accuracy. A feature can "
    "matter only because it marks a subtype or a hospital, and features that move together share the credit.",
    "On the patients that the model was trained on, its members' agreement is no proof of an effect, and "
    "the correlations with an image that it learned from are optimistic.",
    "The page names patients. Treat it as patient data.",
)


@report_style()
def explanation_page(result: Explanation, maps: list[HeatMap], find: FindBackdrop) -> Page:
    sections = [
        _features(result),
        *_views(result),
        _patients(result),
        *_patches(result),
        *_slides(result, maps, find),
        *_correlations(result),
        Section("Limits", _CAUTION),
    ]
    contract, views = result.contract, result.view_shares["view"].unique()
    subtitle = f"{counted(len(result.risks), 'patient')}, with the inputs {', '.join(views)}."
    return Page(f"What {contract.method} looks at", subtitle, contract.simulated, findings(result), sections)


def _features(result: Explanation) -> Section:
    top = result.importance[result.importance["importance"] > 0].head(_FEATURES)
    text = (
        "The risk is a log hazard, so 0.69 more is twice the hazard. A feature's attribution is how far it "
        "moves a patient's risk from that of a typical training patient with the same views. Its importance "
        "is the mean size of that. All features are in importance.csv."
    )
    if top.empty:
        return Section("Features", [text])
    caption = "Orange: higher values raise the risk. Blue: they lower it. Grey: a category or an image."
    caption += " Lines span the members of the ensemble." if result.members > 1 else ""
    svg = to_svg(figures.importance(top, labels(result, top)), result.contract.simulated)
    return Section("Features", [text], [Figure("importance", caption, svg), _feature_table(result, top)])


def _feature_table(result: Explanation, top: pd.DataFrame) -> Table:
    def votes(column: str) -> list[str]:
        return [f"{share * result.members:.0f}/{result.members}" for share in top[column]]

    caption = "What a higher value does to the risk."
    effect = np.select([top["direction"] > 0, top["direction"] < 0], ["raises", "lowers"], MISSING)
    columns = {"Feature": map(shortened, top["feature"]), "View": top["view"], "Effect": effect}
    if result.members > 1:
        caption += " The fractions count members of the ensemble."
        columns["Agree"] = votes("member_agreement")
        if len(result.importance) > TOP:
            columns[f"In top {TOP}"] = votes("member_top_10")
    return Table(caption, list(columns), list(zip(*columns.values(), strict=True)))


def _views(result: Explanation) -> list[Section]:
    if len(shares := mean_shares(result)) < 2:
        return []
    text = (
        "A view's attribution is the sum of its features'. Its share is the size of that, against the sizes "
        "of all the patient's views. Each patient's shares are in view_shares.csv."
    )
    svg = to_svg(figures.shares(result.view_shares), result.contract.simulated)
    caption = "Among those who have the view: the median, the middle half, and the 5th to 95th percentile."
    counts = result.view_shares["view"].value_counts()
    rows = [(name, f"{counts[name]:,}", f"{share:.0%}") for name, share in shares.items()]
    table = Table("Each view's mean share, over all the patients.", ("View", "Patients", "Share"), rows)
    return [Section("Views", [text], [Figure("view_shares", caption, svg), table])]


def _patients(result: Explanation) -> Section:
    ordered, items = result.risks.sort_values("risk"), []
    for end, patient in _ends(ordered.to_dict("records")):
        own = result.top_features[result.top_features["patient_id"] == patient["patient_id"]]
        names = [_with_value(*pair) for pair in zip(labels(result, own), own["value"], strict=True)]
        parts, reference = own["attribution"].to_numpy(), patient["reference_risk"]
        if len(own) == TOP:
            names, parts = [*names, "all others"], np.append(parts, patient["risk"] - reference - parts.sum())
        caption = (
            f"{patient['patient_id']} has the {end} risk, {patient['risk']:+.2f} (solid line). "
            f"The reference is {reference:+.2f} (dotted line)."
        )
        svg = to_svg(figures.patient(names, parts, reference), result.contract.simulated)
        items.append(Figure(f"patient_{end}", caption, svg))
    text = "Attributions add up to the risk, less the reference. Every patient is in top_features.csv."
    return Section("Patients", [text], items)


def _with_value(label: str, value: str | float) -> str:
    if isinstance(value, str):
        return f"{label} = {value}"
    return label if math.isnan(value) else f"{label} = {value:.3g}"


def _patches(result: Explanation) -> list[Section]:
    items: list[Figure | Table] = []
    for view, patches in result.patch_risks.groupby("view", sort=False):
        for end in ("highest", "lowest"):
            chosen, caption = _extremes(patches, end), f"The {end}-risk patches of the view {view}."
            if result.contract.views[view].kind == "patches":
                svg = to_svg(figures.gallery(chosen), result.contract.simulated)
                items.append(Figure(f"patches_{view}_{end}", caption, svg))
            else:
                rows = [(shortened(p.slide), str(p.row), f"{p.risk:+.2f}") for p in chosen.itertuples()]
                items.append(Table(caption, ("Slide", "Row", "Risk"), rows))
    text = (
        "A patch's risk is what the model gives a patient who has only that patch, and no other view. "
        "Few are shown of any one patient. All are in patch_risks.csv."
    )
    return [Section("Patches", [text], items)] if items else []


def _extremes(patches: pd.DataFrame, end: str) -> pd.DataFrame:
    half = patches.sort_values("risk", ascending=end == "lowest").head(math.ceil(len(patches) / 2))
    each = math.ceil(_PATCHES / half["patient_id"].nunique())
    return half.groupby("patient_id").head(each).head(_PATCHES)


def _slides(result: Explanation, maps: list[HeatMap], find: FindBackdrop) -> list[Section]:
    ordered, items = sorted(maps, key=lambda each: each.patches["risk"].mean()), []
    for end, each in _ends(ordered):
        svg = to_svg(each.draw(find(each.view, each.slide)), result.contract.simulated)
        caption = f"{each.slide}, of patient {each.patient}, has the {end} mean risk of any slide."
        items.append(Figure(f"slide_{end}", caption, svg))
    text = (
        f"The folder {FOLDER} has a picture of each slide ({len(maps):,} in all), on one scale of colour. "
        "Where there is a GeoJSON file of the same name, open the slide in QuPath and drop that file on it."
    )
    return [Section("Slides", [text], items)] if items else []


def _correlations(result: Explanation) -> list[Section]:
    items = []
    for image, own in result.correlations.groupby("image_view", sort=False):
        rows = [
            (
                shortened(row.feature),
                row.view,
                f"{row.correlation:.2f}",
                p_value(row.q_value),
                f"{row.risk_correlation:+.2f}",
            )
            for row in own.head(TOP).itertuples()
        ]
        header = ("Feature", "View", "With the image", "q", "With its risk")
        items.append(Table(f'The features that correlate most with the view "{image}".', header, rows))
    text = (
        f"The first number is a feature's multiple correlation with up to {COMPONENTS} principal components "
        "of the image, adjusted for chance, and q is its false discovery rate. The last is its rank "
        "correlation with the risk from the image alone. All features are in correlations.csv."
    )
    return [Section("Molecules and the image", [text], items)] if items else []


def _ends(ordered: list[Any]) -> list[tuple[str, Any]]:
    return list(zip(("highest", "lowest"), ordered[-1:] + ordered[:-1][:1], strict=False))
