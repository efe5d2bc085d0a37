"""The tables of results, for the terminal, Markdown, LaTeX and the report alike."""

import dataclasses
import re
from collections.abc import Sequence

import pandas as pd

from corrsurv_tf.evaluation.external import Validation
from corrsurv_tf.evaluation.results import CrossValidation
from corrsurv_tf.evaluation.within import ALL_LEVELS, COLUMN_ALONE
from corrsurv_tf.metrics.intervals import Estimate
from corrsurv_tf.reporting.numbers import MISSING, counted, interval, moment, number, p_value

SIMULATED = "Simulated patients."
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": "$<$"}
_MOST_LEVELS = 8


@dataclasses.dataclass(frozen=True)
class Table:
    """Cells of text. The first column names the row, and the others hold numbers."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def text(self) -> str:
        return "\n".join("  ".join(row) for row in _aligned([self.header, *self.rows]))

    def markdown(self) -> str:
        cells = [
            [re.sub(r"[\\|*<`\[]", r"\\\g<0>", cell) for cell in row] for row in (self.header, *self.rows)
        ]
        header, *rows = _aligned(cells)
        rule = ["-" * len(header[0]), *("-" * (len(cell) - 1) + ":" for cell in header[1:])]
        return "\n".join([self.caption, "", *(f"| {' | '.join(row)} |" for row in (header, rule, *rows))])

    def latex(self) -> str:
        """Needs no package."""
        cells = [[_latex(cell) for cell in row] for row in (self.header, *self.rows)]
        header, *rows = (" & ".join(row) + r" \\" for row in _aligned(cells))
        start = rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}"
        body = [start, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
        caption = rf"\caption{{{_latex(self.caption)}}}"
        return "\n".join([r"\begin{table}", r"\centering\footnotesize", caption, *body, r"\end{table}"])


def crossval_tables(result: CrossValidation) -> list[Table]:
    """Each method's accuracy, then its differences from the reference method and from the covariates."""
    tables = [_accuracy(result)]
    if len(result.methods) > 1 and result.reference != result.clinical:
        tables.append(_differences(result, "difference", result.reference))
    if len(result.methods) > 1 and result.clinical:
        tables.append(_differences(result, "gain", result.clinical))
    prefix = f"{SIMULATED} " if result.study.simulated else ""
    return [dataclasses.replace(table, caption=prefix + table.caption) for table in tables if table.rows]


def evaluate_table(result: Validation) -> Table:
    unit = result.data.cohort.unit
    measures = {
        "c_index": ("Harrell's C", "0.5 is chance"),
        "uno_c": ("Uno's C", "0.5 is chance"),
        "auc": ("AUC over time", "0.5 is chance"),
        **{f"auc_{at:g}": (f"AUC at {moment(at, unit)}", "0.5 is chance") for at in result.timeline.horizons},
        "calibration_slope": ("Calibration slope", "1 is ideal"),
        "observed_to_expected": ("Observed / expected events", "1 is ideal"),
        "brier": ("Brier score", "lower is better"),
        "brier_kaplan_meier": ("Brier score of Kaplan-Meier", "the score to beat"),
    }
    rows = [
        (name, number(result.estimates[key].value), interval(result.estimates[key]), guide)
        for key, (name, guide) in measures.items()
    ]
    caption = f"Accuracy of {result.contract.method}. {_until(result.timeline.end, unit)}"
    return Table(f"{SIMULATED} " * result.simulated + caption, ("Measure", "Value", "95% interval", ""), rows)


def within_table(within: pd.DataFrame, column: str, methods: Sequence[str]) -> Table:
    """One column's part of a `within.breakdown`: all its levels together, then the largest."""
    part = within[(within["column"] == column) & ((within["events"] >= 5) | (within["level"] == ALL_LEVELS))]
    alone = part.loc[part["method"] == COLUMN_ALONE, "c_index"].iloc[0]
    rows = []
    for level, group in list(part.groupby("level", sort=False))[: _MOST_LEVELS + 1]:
        scores, size = group.set_index("method")["c_index"], group.iloc[0]
        name = "Within any level" if level == ALL_LEVELS else str(level)
        rows.append(
            (name, f"{size['patients']:,}", f"{size['events']:,}", *map(number, scores[list(methods)]))
        )
    caption = (
        f"C-index among patients with the same {column}. Knowing only the {column} scores {number(alone)}."
    )
    return Table(caption, (column, "Patients", "Events", *methods), rows)


def _accuracy(result: CrossValidation) -> Table:
    rows = []
    for row in result.summary.itertuples():
        spread = "" if pd.isna(row.sd) else f" ({row.sd:.4f})"
        c_index = number(row.c_index, ".4f") + spread if row.folds or not row.failed_folds else "failed"
        name = row.method + (f" [{counted(row.folds, 'fold')}]" if 0 < row.folds < len(result.folds) else "")
        others = map(number, (row.uno_c, row.auc, row.brier))
        rows.append((name, c_index, interval(result.estimate(row.method)), *others))
    blind = result.summary["brier_kaplan_meier"].dropna()
    caption = (
        f"Accuracy in test patients, over {counted(len(result.folds), 'fold')}. "
        + _until(result.timeline.end, result.data.cohort.unit)
        + (
            f" A lower Brier score is better, and Kaplan-Meier's is {blind.iloc[0]:.3f}."
            if len(blind)
            else ""
        )
    )
    return Table(caption, ("Method", "C-index (SD)", "95% interval", "Uno's C", "AUC", "Brier"), rows)


def _differences(result: CrossValidation, name: str, other: str) -> Table:
    columns = ["method", *Estimate().columns(name), f"{name}_p_holm"]
    rows = [
        (label, number(value, "+z.3f"), interval(Estimate(value, low, high), "+z.3f"), p_value(p))
        for label, value, low, high, p in result.summary[columns].itertuples(index=False)
        if label != other
    ]
    caption = f"C-index less that of {other}, on the same folds. P-values are adjusted by Holm's method."
    header = ("Method", name.capitalize(), "95% interval", "p")
    return Table(caption, header, [row for row in rows if row[1] != MISSING])


def _until(end: float, unit: str | None) -> str:
    return f"Uno's C, the AUC and the Brier score cover follow-up to {moment(end, unit)}."


def _aligned(rows: Sequence[Sequence[str]]) -> list[list[str]]:
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    return [[row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows]


def _latex(text: str) -> str:
    return re.sub(r"[\\~^<&%$#_{}]", lambda found: _LATEX.get(found[0], "\\" + found[0]), text)
