"""Attributions as the tables that users get."""

import warnings

import numpy as np
import pandas as pd

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.views import TableView
from corrsurv_tf.explaining.attribution import Attributions

TOP = 10
"""How many features count as leading, for a patient and for a member."""


class Tables:
    """Of patients who each have at least one view. `present` is bool [patients, views]."""

    def __init__(self, cohort: Cohort, present: np.ndarray, attributions: Attributions) -> None:
        self.cohort, self.present = cohort, present
        self.features, self.by_member = attributions.features, attributions.by_member
        self.mean = self.by_member.mean(axis=0)
        self.view_of = pd.Index(cohort.views).get_indexer(self.features["view"])
        self.has = present[:, self.view_of]
        self.values = np.full(self.mean.shape, np.nan, np.float32)
        self.levels: dict[tuple[str, str], tuple[str, ...]] = {}
        for index, (name, view) in enumerate(cohort.views.items()):
            if isinstance(view, TableView):
                own = self.view_of == index
                self.values[:, own] = view.values[:, self.features["column"][own]]
                self.levels |= {(name, feature): levels for feature, levels in view.levels.items()}

    def attributions(self) -> pd.DataFrame:
        return self._rows(*np.nonzero(self.has))

    def leading(self) -> pd.DataFrame:
        """Each patient's largest attributions, with the values behind them."""
        order = np.argsort(np.where(self.has, -np.abs(self.mean), 1), axis=1, kind="stable")[:, :TOP]
        patient, place = np.nonzero(np.take_along_axis(self.has, order, axis=1))
        feature = order[patient, place]
        table = self._rows(patient, feature).astype(dict.fromkeys(["patient_id", "view", "feature"], object))
        keys = zip(table["view"], table["feature"], strict=True)
        values = [self._shown(*pair) for pair in zip(keys, self.values[patient, feature], strict=True)]
        return table.assign(member_sd=_spread(self.by_member[:, patient, feature]), value=values)

    def shares(self) -> pd.DataFrame:
        """Each view's attributions added up, and the size of that as a share of all the patient's views'."""
        by_member = self.by_member @ np.eye(len(self.cohort.views), dtype=np.float32)[self.view_of]
        total = pd.DataFrame(by_member.mean(axis=0))
        share = total.abs().div(total.abs().sum(axis=1), axis=0)
        patient, view = np.nonzero(self.present)
        columns = {
            "patient_id": self.cohort.patients[patient],
            "view": np.array(list(self.cohort.views), object)[view],
            "attribution": total.to_numpy()[patient, view],
            "share": share.to_numpy()[patient, view],
            "member_sd": _spread(by_member[:, patient, view]),
        }
        return pd.DataFrame(columns)

    def importance(self) -> pd.DataFrame:
        """For the cohort, most important first. Each feature is judged on the patients who have its view."""
        patients = self.has.sum(axis=0)
        by_member = np.stack([np.abs(each).sum(axis=0) for each in self.by_member]) / patients.clip(1)
        ranks = pd.DataFrame(by_member).rank(axis=1, method="max", ascending=False)
        ordered = ~pd.MultiIndex.from_frame(self.features[["view", "feature"]]).isin(list(self.levels))
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # constant features
            direction = pd.DataFrame(self.values).corrwith(pd.DataFrame(self.mean, dtype=float))
        stability = {
            "member_least": by_member.min(axis=0),
            "member_most": by_member.max(axis=0),
            "member_agreement": (np.einsum("mpf,pf->mf", self.by_member, self.mean) > 0).mean(axis=0),
            "member_top_10": ((ranks <= TOP) & (by_member > 0)).mean(),
        }
        table = self.features[["view", "feature"]].assign(
            importance=np.abs(self.mean).sum(axis=0) / patients.clip(1),
            direction=direction.where(ordered),
            **(stability if len(by_member) > 1 else dict.fromkeys(stability, np.nan)),
        )
        table = table[patients > 0]
        return table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)

    def _rows(self, patient: np.ndarray, feature: np.ndarray) -> pd.DataFrame:
        """The names are categories, because there can be millions of rows."""
        columns = {
            "patient_id": pd.Categorical(self.cohort.patients)[patient],
            "view": pd.Categorical(self.features["view"])[feature],
            "feature": pd.Categorical(self.features["feature"])[feature],
            "attribution": self.mean[patient, feature] + np.float32(0),  # turns -0 into 0
        }
        return pd.DataFrame(columns)

    def _shown(self, key: tuple[str, str], value: float) -> str | float:
        return (
            self.levels[key][int(value)]
            if key in self.levels and 0 <= value < len(self.levels[key])
            else value
        )


def _spread(by_member: np.ndarray) -> np.ndarray | float:
    return by_member.std(axis=0) if len(by_member) > 1 else np.nan
