"""Choosing a penalty on inner folds of the training patients."""

from collections.abc import Callable, Iterator

import numpy as np

FOLDS = 5
_PATIENCE = 3.0  # the search ends once the penalty is this many times weaker than the best one


def inner_folds(strata: np.ndarray, seed: int) -> list[np.ndarray]:
    """A mask of each fold's held-out patients. Each stratum is dealt out evenly."""
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    fold = np.empty(len(strata), int)
    fold[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(strata)) % FOLDS
    return [fold == number for number in np.unique(fold)]


def tune(
    penalties: np.ndarray,
    held_out_losses: Callable[[np.ndarray], Iterator[float]],
    strata: np.ndarray,
    seed: int,
) -> np.ndarray:
    """The decreasing `penalties`, up to and including the one with the least held-out loss.

    `held_out_losses(held_out)` fits the other patients at each penalty in turn. The folds advance together,
    so the weakest penalties, which are the slowest to fit, are reached only where they may win.
    """
    if len(penalties) == 1:
        return penalties
    paths = [held_out_losses(held_out) for held_out in inner_folds(strata, seed)]
    best, least = 0, np.inf
    for step, losses in enumerate(zip(*paths, strict=True)):
        if sum(losses) < least:
            best, least = step, sum(losses)
        elif penalties[step] * _PATIENCE < penalties[best]:
            break
    return penalties[: best + 1]
