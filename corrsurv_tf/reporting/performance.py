"""The report's sections on predictions for unseen patients, from outer folds or from another cohort."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from corrsurv_tf.baseline import GROUPS
from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.evaluation import diagnostics
from corrsurv_tf.evaluation.scores import Tested, auc_curve
from corrsurv_tf.evaluation.timeline import STEPS, Timeline
from corrsurv_tf.metrics.intervals import Estimate
from corrsurv_tf.metrics.over_time import net_benefit
from corrsurv_tf.reporting import figures
from corrsurv_tf.reporting.drawing import to_svg
from corrsurv_tf.reporting.numbers import moment, number, p_statement, with_interval
from corrsurv_tf.reporting.page import Figure, Section
from corrsurv_tf.reporting.tables import within_table


@dataclasses.dataclass(frozen=True, eq=False)
class Performance:
    """Groups and probabilities mean the same in every fold, so they are pooled. Raw risks never are."""

    cohort: Cohort
    timeline: Timeline
    methods: Mapping[str, Sequence[Tested]]
    """Up to four, the report's subject first. In each, no patient is tested twice."""
    within: pd.DataFrame
    independent: bool
    """Whether one model scored them all. Across folds, the usual tests are too ready to find an effect."""
    simulated: bool

    def sections(self) -> list[Section]:
        label = next(iter(self.methods))
        sections = [
            Section("Risk groups and accuracy over time", items=[self._groups(label), self._auc()]),
            Section("Calibration and decisions", **self._probabilities(label)),
            Section("Proportional hazards", **self._hazards(label)),
        ]
        columns = self.within["column"].unique()
        if tables := [within_table(self.within, column, list(self.methods)) for column in columns]:
            why = (
                "A model can score well just by recognising a hospital or a subtype. Among patients who "
                "share one, that no longer helps. The largest levels with five or more events are shown."
            )
            sections.append(Section("By site or subtype", [why], tables))
        return sections

    def _groups(self, label: str) -> Figure:
        time, event = self._outcomes(label)
        group = np.concatenate([each.predicted.group for each in self.methods[label]])
        members = {name: group == index for index, name in enumerate(GROUPS) if (group == index).any()}
        outer = (group == 0) | (group == len(GROUPS) - 1)
        effect = diagnostics.cox_slope(time[outer], event[outer], group[outer] > 0)
        ratio = Estimate(*np.exp([effect.value, effect.low, effect.high]))
        caption = (
            f"Risk groups of {label}, with 95% bands. The cut-offs are the thirds of the training risks. "
        )
        if math.isnan(ratio.value):
            caption += "The groups are too small or too unequal for a hazard ratio."
        elif self.independent:
            caption += f"Hazard ratio of high to low: {with_interval(ratio, '.2f')}. "
            caption += (
                f"Log-rank test of the groups: {p_statement(diagnostics.log_rank(time, event, group))}."
            )
        else:
            caption += (
                f"Hazard ratio of high to low: {ratio.value:.2f}. It has no p-value or interval, "
                "because the usual ones are not valid for cross-validated groups."
            )
        groups = {name: (time[rows], event[rows]) for name, rows in members.items()}
        axes = figures.risk_groups(groups, np.quantile(time, 0.97) or self.timeline.end, self._time_label)
        return self._figure("risk_groups", caption, axes)

    def _auc(self) -> Figure:
        time, event, curves = self.cohort.time, self.cohort.event, {}
        for label, sets in self.methods.items():
            per_set = [auc_curve(time[rows], event[rows], each.risk, self.timeline) for rows, each in sets]
            curves[label] = pd.DataFrame(per_set).mean().to_numpy()[:STEPS]
        caption = "How well the risk separates patients with an event by each time from those without one."
        caption += "" if self.independent else " Each curve is a mean over folds."
        axes = figures.auc_over_time(self.timeline.grid, curves, self._time_label)
        return self._figure("auc_over_time", caption, axes)

    def _probabilities(self, label: str) -> dict:
        survival, (time, event) = self._survival(label), self._outcomes(label)
        if survival is None:
            return {"paragraphs": [f"{label} only ranks patients, so it has no probabilities to check."]}
        times = self.timeline.times
        usable = [column for column in range(STEPS, len(times)) if times[column] < time.max()]
        columns = usable[:: math.ceil(len(usable) / 3)] if usable else [STEPS // 2]
        if times[columns[0]] >= time.max():
            return {"paragraphs": ["The follow-up is too short to check predicted probabilities."]}
        points = {
            self._moment(at): diagnostics.calibration(time, event, survival[:, at], times[at])
            for at in columns
        }
        middle = columns[len(columns) // 2]
        log_hazard = np.log(-np.log(np.clip(survival[:, middle], 1e-12, 1 - 1e-12)))
        caption = (
            f"Patients grouped by what {label} predicted, against what happened, with 95% intervals. "
            "The diagonal is ideal, and so is a slope of 1. "
            f"The calibration slope is {number(diagnostics.cox_slope(time, event, log_hazard).value, '.2f')}."
        )
        return {
            "items": [
                self._figure("calibration", caption, figures.calibration(points)),
                self._decisions(middle),
            ]
        }

    def _decisions(self, column: int) -> Figure:
        horizon, thresholds, curves = self.timeline.times[column], np.linspace(0.01, 0.9, 46), {}
        for label in self.methods:
            survival, (time, event) = self._survival(label), self._outcomes(label)
            if survival is not None and horizon < time.max():
                curves[label] = net_benefit(time, event, 1 - survival[:, column], horizon, thresholds)
        time, event = self._outcomes(next(iter(curves)))
        everyone = net_benefit(time, event, np.ones(len(time)), horizon, thresholds)
        caption = (
            f"Decision curves for an event by {self._moment(column)}. "
            "A model is of use at the thresholds where its curve is above both grey lines."
        )
        return self._figure("decision_curves", caption, figures.decision_curves(thresholds, curves, everyone))

    def _hazards(self, label: str) -> dict:
        risks = [each.predicted.risk for each in self.methods[label]]
        standard = np.concatenate(
            [(risk - risk.mean()) / (risk.std() if np.ptp(risk) else np.inf) for risk in risks]
        )
        p, periods = diagnostics.proportional_hazards(*self._outcomes(label), standard)
        if all(math.isnan(period.log_hazard_ratio.value) for period in periods):
            return {"paragraphs": ["There are too few events, or too little spread in risk, to check this."]}
        found = (
            "The effect of the risk changes with time, so read a single hazard ratio as an average."
            if p < 0.05
            else "There is no clear sign that the effect of the risk changes with time."
        )
        rough = "" if self.independent else " With risks standardised in each fold, this is only a guide."
        caption = (
            "The hazard ratio in periods with equally many events, with 95% intervals. "
            "Under proportional hazards the dots are level."
        )
        axes = figures.hazard_over_time(periods, self._time_label)
        return {
            "paragraphs": [f"{found} Grambsch and Therneau's test gives {p_statement(p)}.{rough}"],
            "items": [self._figure("proportional_hazards", caption, axes)],
        }

    def _outcomes(self, label: str) -> tuple[np.ndarray, np.ndarray]:
        rows = np.concatenate([each.rows for each in self.methods[label]])
        return self.cohort.time[rows], self.cohort.event[rows]

    def _survival(self, label: str) -> np.ndarray | None:
        parts = [each.survival for _, each in self.methods[label] if each.survival is not None]
        return np.concatenate(parts) if parts else None

    def _moment(self, column: int) -> str:
        return moment(self.timeline.times[column], self.cohort.unit)

    @property
    def _time_label(self) -> str:
        return f"Time ({self.cohort.unit})" if self.cohort.unit else "Time"

    def _figure(self, name: str, caption: str, axes: Axes) -> Figure:
        return Figure(name, caption, to_svg(axes, self.simulated))
