"""Fits a network's output: how its parts are weighted and centred, for each set of views."""

import numpy as np
from scipy import optimize

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.config.views import COVARIATES
from corrsurv_tf.methods.partial_likelihood import PartialLikelihood
from corrsurv_tf.models.whole import Mixture

_LEAST_SHARE = 0.1  # of the prior one: a poor validation may flatten the risks, but never erase or flip them
_SCALE_SPREAD = 0.35  # of a factor on all the shares, which is easier to estimate than their ratios


def view_patterns(views: tuple[str, ...]) -> np.ndarray:
    """bool [patterns, views], smallest first: each view alone, all but one, and all.

    That is every set of up to three views. Covariates go with each of them, and also stand alone.
    """
    covariates = np.array(views) == COVARIATES
    alone = np.eye(len(views), dtype=bool)
    patterns = np.unique(np.vstack([alone, ~alone, np.ones(len(views), bool)]) | covariates, axis=0)
    patterns = patterns[patterns.any(axis=1)]
    return patterns[np.argsort(patterns.sum(axis=1), kind="stable")]


def fit_mixture(
    cohort: Cohort,
    patterns: np.ndarray,
    scores: list[np.ndarray],
    held_out: np.ndarray,
    priors: np.ndarray,
    spread: float,
) -> Mixture:
    """Weights the parts by the Cox likelihood of their held-out scores.

    Args:
        scores: for each pattern, [patients, members, parts] with the other views hidden.
        held_out: bool [patients, members]: the patients with an outcome whom each member did not train on.
        priors: [patterns, parts]: the share that each part is expected to have, or 0 to leave it out.
        spread: the standard deviation of each share around those, apart from their common factor.
    """
    fits = [(cohort.present | ~pattern).all(axis=1) for pattern in patterns]
    shares, offsets = np.zeros(priors.shape), np.zeros((len(patterns), held_out.shape[1]))
    level = np.full(len(cohort), np.nan)
    for index in np.argsort([-rows.sum() for rows in fits], kind="stable"):
        rows, used = fits[index] if fits[index].any() else np.ones(len(cohort), bool), priors[index] > 0
        centre = scores[index][rows].mean(axis=0, dtype=np.float64)
        patient, member = np.nonzero(held_out & fits[index][:, None])
        centred = (scores[index] - centre)[patient, member][:, used]
        shares[index, used] = _shares(cohort.take(patient), centred, priors[index, used], spread)
        # Patients who have this pattern get the same mean risk from it as from the commoner ones. So merely
        # having a view, which is an accident of collection, moves nobody's risk.
        risk = ((scores[index] - centre) @ shares[index]).mean(axis=1)
        overlap = rows & ~np.isnan(level)
        shift = (level - risk)[overlap].mean() if overlap.any() else 0
        offsets[index] = shift - centre @ shares[index]
        level = np.where(rows & np.isnan(level), risk + shift, level)
    return Mixture(patterns, shares, offsets)


def _shares(cohort: Cohort, scores: np.ndarray, prior: np.ndarray, spread: float) -> np.ndarray:
    if not cohort.event.any():
        return prior
    likelihood = PartialLikelihood(cohort.time, cohort.event)
    precision = np.linalg.inv(spread**2 * np.eye(len(prior)) + _SCALE_SPREAD**2 * np.outer(prior, prior))

    def objective(shares: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = likelihood.loss_and_gradient(scores @ shares)
        pull = precision @ (shares - prior)
        return loss + (shares - prior) @ pull / 2, gradient @ scores + pull

    bounds = optimize.Bounds(_LEAST_SHARE * prior, np.inf)
    return optimize.minimize(objective, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
