"""Scoring a cohort with an exported model, whether it is on this machine or behind a URL."""

import dataclasses
import itertools
from collections.abc import Callable
from pathlib import Path

import numpy as np

from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.contract import Contract
from corrsurv_tf.cohort.views import PatchView
from corrsurv_tf.errors import InputError, examples
from corrsurv_tf.progress import progress
from corrsurv_tf.serving.batches import Tensors, batch_rows, tensors
from corrsurv_tf.serving.client import RemoteModel
from corrsurv_tf.serving.drift import mean_colour
from corrsurv_tf.serving.folders import model_versions
from corrsurv_tf.serving.rest import RequestError
from corrsurv_tf.serving.saved_model import SavedModel

TIMEOUT = 120.0
"""Seconds to wait for a server to score one batch."""


@dataclasses.dataclass(frozen=True)
class Scorer:
    contract: Contract
    run: Callable[[Tensors], Tensors]
    """From one batch of the signature's inputs to its outputs."""

    def score(self, cohort: Cohort) -> Tensors:
        """The signature's outputs, a row per patient, for a cohort that was read for this contract."""
        cohort, answers = cohort.with_views(self.contract.views), []
        with progress(None, "Scoring", len(cohort), "patient") as bar:
            for rows in batch_rows(cohort.views):
                try:
                    answers.append(self.run(tensors(cohort.take(rows))))
                except RequestError as error:
                    _name_damaged_patch(cohort.take(rows))
                    raise InputError(
                        f"Could not score {examples(cohort.patients[rows])}.\n{error}"
                    ) from error
                bar.update(len(rows))
        return {name: np.concatenate([answer[name] for answer in answers]) for name in answers[0]}


def _name_damaged_patch(cohort: Cohort) -> None:
    """A model refuses a whole batch, and does not know the files."""
    for view in cohort.views.values():
        if isinstance(view, PatchView):
            for patch in itertools.chain.from_iterable(view.paths):
                mean_colour(patch)


def open_model(path_or_url: str | Path, timeout: float = TIMEOUT) -> Scorer:
    """Opens a run folder, a base path (its newest version), a SavedModel, or a served model's URL."""
    model: RemoteModel | SavedModel
    if "://" in str(path_or_url):
        model = RemoteModel(str(path_or_url), timeout)
    else:
        folders = model_versions(Path(path_or_url).expanduser())
        model = SavedModel(folders[max(folders)])
    return Scorer(model.contract, model.run)
