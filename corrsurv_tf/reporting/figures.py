"""The report's figures. Each function draws numbers that were worked out elsewhere."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from corrsurv_tf.evaluation.diagnostics import Period, survival_curve
from corrsurv_tf.metrics.intervals import Estimate
from corrsurv_tf.reporting.drawing import BLUE, GREY, GUIDE, LINES, ORANGE, VERMILION, new_axes, shortened
from corrsurv_tf.reporting.numbers import rounded

_GROUP_LINES = {"low": (BLUE, "-"), "intermediate": (ORANGE, "-."), "high": (VERMILION, "--")}


def methods(estimates: Mapping[str, Estimate], per_fold: Mapping[str, np.ndarray], reference: str) -> Axes:
    axes = new_axes("C-index", "", height=1.1 + 0.27 * len(estimates))
    axes.axvline(0.5, **GUIDE)
    for row, (label, estimate) in enumerate(estimates.items()):
        colour = BLUE if label == reference else "#333b46"
        axes.plot(per_fold[label], np.full(len(per_fold[label]), row), "|", color="#aab2bd", markersize=7)
        axes.plot([estimate.low, estimate.high], [row, row], color=colour)
        axes.plot(estimate.value, row, "D" if label == reference else "o", color=colour, markersize=5)
    axes.set_yticks(range(len(estimates)), [shortened(label) for label in estimates])
    axes.set_ylim(len(estimates) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    return axes


def risk_groups(groups: Mapping[str, tuple[np.ndarray, np.ndarray]], end: float, time_label: str) -> Axes:
    """Kaplan-Meier curves of each group's (time, event), above the numbers at risk."""
    axes = new_axes(time_label, "Probability of no event", height=4.1)
    ticks = [tick for tick in MaxNLocator(5).tick_values(0, end) if 0 <= tick <= end]
    axes.set(xlim=(0, end), ylim=(0, 1.02), xticks=ticks)

    def write(text: str, x: float, line: int, shift: float = 0, **style: Any) -> None:
        place = {"xycoords": ("data", "axes fraction"), "textcoords": "offset points"}
        axes.annotate(text, (x, 0), (shift, -44 - 12 * line), fontsize=8, **place, **style)  # type: ignore[arg-type]

    write("At risk", 0, 0, -16, ha="right", fontweight="bold")
    for line, (name, (time, event)) in enumerate(groups.items(), start=1):
        colour, style = _GROUP_LINES[name]
        curve = survival_curve(time, event)
        curve = curve.iloc[np.unique(np.linspace(0, len(curve) - 1, 1000).astype(int))]
        axes.step(curve.index, curve["survival"], where="post", color=colour, linestyle=style, label=name)
        axes.fill_between(
            curve.index, curve["low"], curve["high"], step="post", color=colour, alpha=0.13, lw=0
        )
        write(name, 0, line, -16, ha="right")
        for tick in ticks:
            write(str((time >= tick).sum()), tick, line, ha="center")
    _legend(axes)
    return axes


def calibration(groups: Mapping[str, pd.DataFrame]) -> Axes:
    """`diagnostics.calibration` at each named horizon."""
    axes = new_axes("Predicted probability of no event", "Observed (Kaplan-Meier)", height=3.6)
    axes.plot([0, 1], [0, 1], **GUIDE)
    for (name, points), line, marker in zip(groups.items(), LINES, "os^D", strict=False):
        axes.vlines(
            points["predicted"], points["low"], points["high"], color=line["color"], lw=0.9, alpha=0.6
        )
        axes.plot(points["predicted"], points["survival"], marker=marker, markersize=4, label=name, **line)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    _legend(axes)
    return axes


def auc_over_time(times: np.ndarray, curves: Mapping[str, np.ndarray], time_label: str) -> Axes:
    axes = new_axes(time_label, "AUC", height=3.6)
    axes.axhline(0.5, **GUIDE)
    for (label, curve), line in zip(curves.items(), LINES, strict=False):
        axes.plot(times, curve, label=shortened(label), **line)
    axes.set(xlim=(0, times[-1]), ylim=(min(0.4, axes.get_ylim()[0]), 1))
    _legend(axes)
    return axes


def decision_curves(thresholds: np.ndarray, curves: Mapping[str, np.ndarray], everyone: np.ndarray) -> Axes:
    axes = new_axes("Probability of an event above which one would act", "Net benefit", height=3.6)
    for (label, curve), line in zip(curves.items(), LINES, strict=False):
        axes.plot(thresholds, curve, label=shortened(label), **line)
    axes.plot(thresholds, everyone, color=GREY, linewidth=1.1, label="act for all")
    axes.axhline(0, label="act for none", **GUIDE)
    top = max(0.02, *(curve.max() for curve in (everyone, *curves.values())))
    axes.set(xlim=(0, thresholds[-1]), ylim=(-0.15 * top, 1.1 * top))
    _legend(axes)
    return axes


def hazard_over_time(periods: Sequence[Period], time_label: str) -> Axes:
    axes = new_axes(time_label, "Hazard ratio per SD of risk", height=2.9)
    axes.axhline(1, **GUIDE)
    for place, effect in enumerate(period.log_hazard_ratio for period in periods):
        axes.plot([place, place], np.exp([effect.low, effect.high]), color=BLUE)
        axes.plot(place, np.exp(effect.value), "o", color=BLUE, markersize=5)
    spans = [f"{rounded(period.start, 2)} to\n{rounded(period.end, 2)}" for period in periods]
    axes.set_xticks(range(len(periods)), spans, fontsize=8)
    axes.set(yscale="log", xlim=(-0.5, len(periods) - 0.5))
    low, high = axes.get_ylim()
    ticks = [tick for tick in (0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10, 25, 100) if low <= tick <= high]
    axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.yaxis.set_minor_locator(NullLocator())
    return axes


def training_curves(stages: Sequence[Mapping[str, Any]], series: Mapping[str, str], y_label: str) -> Axes:
    """One stage of several fits. `series` maps each key to draw to its name in the legend."""
    axes = new_axes("Epoch", y_label, height=2.7)
    for (key, name), line in zip(series.items(), LINES, strict=False):
        for index, stage in enumerate(each for each in stages if each.get(key)):
            values = np.array(stage[key], float)
            epochs = list(stage.get("epoch") or range(1, len(values) + 1))
            label = None if index else name
            marker = "." if len(values) == 1 else ""
            axes.plot(epochs, values, linewidth=1.2, alpha=0.8, marker=marker, label=label, **line)
            if key.startswith("validation") and (best := stage.get("best_epoch")) in epochs:
                axes.plot(best, values[epochs.index(best)], "o", color=line["color"], markersize=4)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    if len(series) > 1:
        _legend(axes)
    return axes


def _legend(axes: Axes) -> None:
    """Above the plot, where it hides no data."""
    labels = axes.get_legend_handles_labels()[1]
    columns = len(labels) if sum(len(label) + 7 for label in labels) < 62 else 2
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.legend(loc="outside upper center", ncols=columns, fontsize=8.5, columnspacing=1.2)
