"""The explanation's figures."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from PIL import Image

from corrsurv_tf.reporting.drawing import BLUE, GREY, VERMILION, new_axes, shortened

_INK = "#1c2430"
_ACROSS, _SIDE = 4, 256


def shares(view_shares: pd.DataFrame) -> Axes:
    """A box of the patients' shares for each view."""
    by_view = {name: 100 * own.dropna() for name, own in view_shares.groupby("view", sort=False)["share"]}
    axes = _rows(list(by_view), "Share of a patient's risk (%)", 0.4)
    axes.boxplot(
        list(by_view.values()),
        positions=range(len(by_view)),
        orientation="horizontal",
        widths=0.5,
        whis=(5, 95),
        showfliers=False,
        manage_ticks=False,
        patch_artist=True,
        boxprops={"facecolor": "#cfe3f1", "edgecolor": BLUE},
        whiskerprops={"color": BLUE},
        capprops={"color": BLUE},
        medianprops={"color": _INK, "linewidth": 1.6},
    )
    axes.set_xlim(-1, 101)
    return axes


def importance(table: pd.DataFrame, labels: list[str]) -> Axes:
    axes, rows = _rows(labels, "Mean size of the attribution"), range(len(table))
    colours = np.select([table["direction"] > 0, table["direction"] < 0], [VERMILION, BLUE], GREY)
    axes.barh(rows, table["importance"], 0.7, color=colours)
    axes.hlines(rows, table["member_least"], table["member_most"], _INK, linewidth=1)
    axes.set_xlim(left=0)
    return axes


def patient(labels: list[str], attributions: np.ndarray, reference: float) -> Axes:
    """A waterfall, from the reference risk at the top to the patient's at the bottom."""
    axes, ends = _rows(labels, "Risk"), reference + np.cumsum(attributions)
    axes.use_sticky_edges = False
    colours = np.where(attributions > 0, VERMILION, BLUE)
    axes.barh(range(len(labels)), attributions, 0.7, ends - attributions, color=colours)
    axes.axvline(reference, color=GREY, linewidth=0.8, linestyle=":")
    axes.axvline(ends[-1], color=_INK, linewidth=0.8)
    return axes


def gallery(patches: pd.DataFrame) -> Axes:
    """Patches in rows, each above its patient and its risk."""
    down, pitch = -(-len(patches) // _ACROSS), 1.38
    axes = new_axes("", "", height=0.3 + 1.1 * pitch * down)
    for index, patch in enumerate(patches.itertuples()):
        x, y = index % _ACROSS * 1.05, index // _ACROSS * pitch
        with Image.open(patch.path) as image:
            axes.imshow(image.convert("RGB").resize((_SIDE, _SIDE)), extent=(x, x + 1, y + 1, y))
        label = f"{shortened(patch.patient_id, 16)}\n{patch.risk:+.2f}"
        axes.text(x + 0.5, y + 1.04, label, ha="center", va="top", fontsize=8)
    axes.set(xlim=(0, _ACROSS * 1.05 - 0.05), ylim=(down * pitch, 0))
    axes.set_axis_off()
    return axes


def _rows(labels: list[str], x_label: str, pitch: float = 0.22) -> Axes:
    axes = new_axes(x_label, "", height=0.9 + pitch * len(labels))
    axes.set_yticks(range(len(labels)), [shortened(label) for label in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=5)
    return axes
