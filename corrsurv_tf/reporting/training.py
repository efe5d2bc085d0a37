"""The report's sections on what the fits saw, from their `Fitted.details`. Any key may be absent."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from corrsurv_tf.reporting import figures
from corrsurv_tf.reporting.drawing import to_svg
from corrsurv_tf.reporting.page import Figure, Section
from corrsurv_tf.reporting.tables import Table

Details = Mapping[str, Any]
_PLOTS = {
    "loss": ("Loss", {"loss": "training", "validation_loss": "validation"}),
    "correlation": ("Validation correlation", {"validation_correlation": "validation"}),
    "c_index": ("Validation C-index", {"validation_c_index": "validation"}),
    "rank": ("Effective rank", {"effective_rank": "validation"}),
}


def correlation_section(fits: Mapping[str, Sequence[Details]]) -> Section:
    """`fits` holds each method's details, one per fit."""
    rows = []
    for label, details in fits.items():
        if found := [
            each["view_correlation"] for each in details if each.get("view_correlation") is not None
        ]:
            spread = f"{min(found):.2f} to {max(found):.2f}" if len(found) > 1 else "one fit"
            rows.append((label, f"{np.mean(found):.2f}", spread))
    if not rows:
        text = "Not measured: it comes from a method that learns what two views share, such as deepcorrsurv."
        return Section("The views' correlation", [text])
    text = (
        "How closely the views' learned representations agree, in training patients who were held out of "
        "that step. Near 0 they share little. A high value does not show that what they share is survival."
    )
    table = Table("Correlation between the views.", ("Method", "Correlation", "Range over fits"), rows)
    return Section("The views' correlation", [text], [table])


def training_section(label: str, fits: Sequence[Details], simulated: bool) -> list[Section]:
    """The curves of one method's fits and the weights of its parts, or nothing if it has neither."""
    stages = [stage for details in fits for stage in details.get("stages", ())]
    items: list[Figure | Table] = []
    for number, name in enumerate(dict.fromkeys(stage.get("name", "training") for stage in stages), start=1):
        same = [stage for stage in stages if stage.get("name", "training") == name]
        for plot, (title, series) in _PLOTS.items():
            if present := {key: series[key] for key in series if any(stage.get(key) for stage in same)}:
                svg = to_svg(figures.training_curves(same, present, title), simulated)
                items.append(Figure(f"training_{number}_{plot}", f"{title} in the {name} stage.", svg))
    paragraphs = []
    if items:
        paragraphs.append(
            f"Training of {label}{', one line per fold' if len(fits) > 1 else ''}. A dot marks the epoch "
            "that was kept. Validation patients helped to choose it, so their scores are optimistic."
        )
    if weights := [details["weights"] for details in fits if details.get("weights")]:
        parts = dict.fromkeys(part for each in weights for part in each)
        rows = [(part, f"{np.mean([each.get(part) or 0 for each in weights]):.2f}") for part in parts]
        caption = f"The risk of {label} is the sum of its parts' scores, each times its weight."
        items.append(Table(caption, ("Part", "Weight"), rows))
    return [Section("Training", paragraphs, items)] if items else []
