"""The look that all figures share, and turning one into SVG or a picture."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from corrsurv_tf.outputs import replacing

# Okabe and Ito's colours, which colour-blind readers can tell apart. Line styles differ too, for grey print.
BLUE, VERMILION, GREEN, ORANGE, PURPLE = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7"
GREY = "#6b7480"
LINES: tuple[dict[str, Any], ...] = tuple(
    {"color": colour, "linestyle": style}
    for colour, style in zip((BLUE, VERMILION, GREEN, PURPLE), ("-", "--", "-.", ":"), strict=True)
)
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": (0, (2, 3))}
_DPI = 180  # of the pictures inside an SVG
_STYLE = {
    "svg.fonttype": "none",  # text stays text, which a reader can select and an author can edit
    "svg.hashsalt": "corrsurv",
    "text.parse_math": False,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "lines.linewidth": 1.6,
}


@contextlib.contextmanager
def report_style() -> Iterator[None]:
    """Figures are drawn inside this, so that they neither take nor change a notebook's own style."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the reader's fonts draw the text, not ours
        yield


def new_axes(x_label: str, y_label: str, height: float = 3.3) -> Axes:
    return Figure(figsize=(4.7, height), layout="constrained").add_subplot(xlabel=x_label, ylabel=y_label)


def shortened(label: str, most: int = 32) -> str:
    return label if len(label) <= most else f"{label[: most // 2 - 1]}…{label[-(most // 2) :]}"


def to_svg(axes: Axes, simulated: bool) -> str:
    text, metadata = io.StringIO(), dict.fromkeys(("Date", "Creator", "Format", "Type"))
    _finished(axes, simulated).savefig(text, format="svg", dpi=_DPI, metadata=metadata)
    return text.getvalue()


def save_picture(axes: Axes, simulated: bool, path: Path) -> None:
    with replacing(path) as scratch:
        _finished(axes, simulated).savefig(scratch, dpi=2 * _DPI)


def _finished(axes: Axes, simulated: bool) -> Figure:
    """A figure may be shown without its report, so it says for itself that its patients are simulated."""
    figure = axes.get_figure(root=True)
    assert figure is not None
    if simulated:
        axes.set_title("Simulated patients", loc="right", color=GREY, fontsize=8)
    return figure
