"""Noticing new patients who lie far outside the training data, as with unlogged counts or another scanner."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.contract import Contract, ViewContract
from corrsurv_tf.cohort.views import EmbeddingView, PatchView, TableView, View
from corrsurv_tf.errors import InputError, examples

FEWEST = 10
"""Fewer patients than this describe no cohort, and a summary of them could give one away."""
_FAR = 5.0  # standard deviations from the training mean
_SHARE = 0.25  # of a view's features
_IMAGE_PATIENTS = 200  # enough for a mean and a deviation, without opening every file
_COLOURS = ("red", "green", "blue")

Summary = tuple[float | None, ...]


def centre_and_spread(view: View) -> tuple[Summary, Summary]:
    """Each feature's mean and standard deviation, rounded so that neither is any patient's value.

    The deviation keeps one digit, and the mean moves in steps of half of that. Both are None for a
    category, and for a feature that is constant or that few patients have.
    """
    rows = np.flatnonzero(view.present)
    if not isinstance(view, TableView):
        rows = rows[:: len(rows) // _IMAGE_PATIENTS + 1]
    summaries = [_summarise(column[np.isfinite(column)]) for column in _measure(view.take(rows)).T]
    return tuple(centre for centre, _ in summaries), tuple(spread for _, spread in summaries)


def far_outside(contract: Contract, cohort: Cohort) -> tuple[np.ndarray, list[str]]:
    """bool [patients, views], True where a patient's view is unlike the training data; and what to say."""
    outside, sentences = np.zeros((len(cohort), len(contract.views)), bool), []
    for index, (name, expected) in enumerate(contract.views.items()):
        present = cohort.views[name].present
        if not (present.any() and expected.centre):
            continue
        scores = _measure(cohort.views[name].take(np.flatnonzero(present)))
        scores -= np.array(expected.centre, np.float32)
        scores /= np.array(expected.spread, np.float32)
        far = (np.abs(scores) > _FAR).sum(axis=1) > _SHARE * np.isfinite(scores).sum(axis=1)
        outside[present, index] = far
        findings = _cohort_findings(scores, expected)
        if far.any():
            findings.insert(
                0, f"{far.sum()} of {len(far)} patients: {examples(cohort.patients[present][far])}"
            )
        if findings:
            sentences.append(
                f'View "{name}" lies far outside the training data ({"; ".join(findings)}).\n'
                f"These risks may mean little. {_ADVICE[expected.kind]}"
            )
    return outside, sentences


_ADVICE = {
    "table": "Check that the units, log transform and platform are those of training.",
    "patches": "Check the stain and the scanner.",
    "embeddings": "Check that the encoder and magnification are those of training.",
}


def _cohort_findings(scores: np.ndarray, expected: ViewContract) -> list[str]:
    """What shows only across patients, such as logged values given to a model of raw counts."""
    names = np.array(
        expected.features or (_COLOURS if expected.kind == "patches" else range(scores.shape[1]))
    )
    sample = scores[:: len(scores) // 2000 + 1].astype(np.float64)
    usable = np.isfinite(sample).sum(axis=0) >= FEWEST
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # wholly blank features
        median, spread = np.nanmedian(sample, axis=0), np.nanstd(sample, axis=0)
    # Where most patients share one value, as for a rare mutation, a small spread is no sign of another scale.
    continuous = (sample == median).sum(axis=0) < np.isfinite(sample).sum(axis=0) / 2
    shift = np.abs(median)
    odd = usable & ((shift > 2) | (spread > _FAR) | (continuous & (spread < 0.1)))
    named = odd if odd.sum() > _SHARE * usable.sum() else usable & (shift > _FAR)
    if not named.any():
        return []
    return [f"{named.sum()} of {usable.sum()} features are on another scale: {examples(names[named])}"]


def _summarise(values: np.ndarray) -> tuple[float | None, float | None]:
    if len(values) < FEWEST or values.min() == values.max():
        return None, None
    low, high = float(values.min()), float(values.max())
    if np.isin(values, (low, high)).all():
        # Of a yes-or-no feature, the mean would count the carriers, and each of them would look far out.
        centre, spread = (low + high) / 2, (high - low) / 2
    else:
        centre, spread = values.mean(dtype=np.float64), values.std(dtype=np.float64)
    spread = float(f"{spread:.1g}")
    return float(f"{round(2 * centre / spread) * spread / 2:.12g}"), spread


def _measure(view: View) -> np.ndarray:
    """float32 [patients, features] of patients who all have the view. NaN where there is no number."""
    if isinstance(view, TableView):
        numeric = np.array([name not in view.levels for name in view.features], bool)
        return np.where(np.isfinite(view.values) & numeric, view.values, np.float32("nan"))
    if isinstance(view, EmbeddingView):
        means = [view.read(row, _few(count, 32)).mean(axis=0) for row, count in enumerate(view.counts)]
        return np.array(means, np.float32).reshape(-1, view.width)
    return np.array([_patient_colour(view, row) for row in range(len(view.paths))], np.float32).reshape(-1, 3)


def _patient_colour(view: PatchView, patient: int) -> np.ndarray:
    paths = view.paths[patient]
    return np.mean([mean_colour(paths[patch]) for patch in _few(len(paths), 2)], axis=0)


def mean_colour(patch: Path) -> np.ndarray:
    """Reads the whole file, and names it if it is damaged."""
    try:
        with Image.open(patch) as image:
            image.draft("RGB", (1, 1))  # a JPEG then decodes at an eighth of its size
            return np.mean(np.asarray(image.convert("RGB")), axis=(0, 1))
    except (OSError, SyntaxError):  # Pillow raises the latter for a broken PNG
        raise InputError(
            f"{patch}: this patch is missing or damaged. Make it again, or take it out of the patch table."
        ) from None


def _few(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count, min(count, most), endpoint=False).astype(int)
