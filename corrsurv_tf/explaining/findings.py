"""An explanation in plain words, for the terminal and the top of the page."""

import pandas as pd

from corrsurv_tf.explaining.explanation import Explanation
from corrsurv_tf.reporting.findings import Finding
from corrsurv_tf.reporting.numbers import counted

_NAMED = 3
_WORTH_NAMING = 0.2  # of the highest importance
_FALSE_DISCOVERIES = 0.05


def labels(result: Explanation, rows: pd.DataFrame) -> list[str]:
    """Features' names, with their view's where the name alone does not tell which is meant."""
    names = result.importance["feature"]
    unclear = {"patches", "embeddings", *names[names.duplicated()]}
    pairs = zip(rows["view"], rows["feature"], strict=True)
    return [f"{feature} ({view})" if feature in unclear else feature for view, feature in pairs]


def mean_shares(result: Explanation) -> pd.Series:
    """By view, over all the patients. One who lacks a view takes nothing from it."""
    totals = result.view_shares.groupby("view", sort=False)["share"].sum()
    return (totals / totals.sum()).dropna().sort_values(ascending=False)


def findings(result: Explanation) -> list[Finding]:
    found = [_drivers(result)]
    if len(shares := mean_shares(result)) > 1:
        each = ", ".join(f"{name} {share:.0%}" for name, share in shares.items())
        detail = f"Mean shares of what moves a patient's risk: {each}."
        found.append(Finding("Which view counts most?", shares.index[0], detail))
    if len(result.correlations):
        found.append(_with_image(result))
    return found


def _with_image(result: Explanation) -> Finding:
    image = result.correlations["image_view"][0]
    tested = result.correlations[result.correlations["image_view"] == image]
    clear = tested[tested["q_value"] < _FALSE_DISCOVERIES]
    detail = (
        f"Beyond chance: {len(clear):,} of {counted(len(tested), 'feature')}, at a false discovery "
        f"rate of {_FALSE_DISCOVERIES:.0%}. The highest correlation is {tested['correlation'].max():.2f}."
    )
    verdict = ", ".join(labels(result, clear.head(_NAMED))) or "None clearly"
    return Finding(f'Which features go with the view "{image}"?', verdict, detail)


def _drivers(result: Explanation) -> Finding:
    question, table = "What moves the risk most?", result.importance[result.importance["importance"] > 0]
    if table.empty:
        return Finding(question, "Nothing", "No feature moves any of these patients' risks.")
    top = table[table["importance"] >= _WORTH_NAMING * table["importance"].max()].head(_NAMED)
    share = top["importance"].sum() / table["importance"].sum()
    detail = f"That is {share:.0%} of the importance, among {counted(len(table), 'input')} in use. "
    if result.members == 1:
        detail += "The model has one member, so the stability of this is not measured."
    elif disputed := labels(result, top[top["member_agreement"] < 1]):
        detail += f"The ensemble's members disagree on the direction of {', '.join(disputed)}."
    else:
        detail += f"All {result.members} members of the ensemble agree on the direction."
    return Finding(question, ", ".join(labels(result, top)), detail)
