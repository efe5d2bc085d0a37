"""What makes one run on a study the same as another, and the folder that it holds."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from corrsurv_tf import outputs
from corrsurv_tf.cohort.cohort import StudyData
from corrsurv_tf.config.study import Study
from corrsurv_tf.errors import InputError

_CHANGE_NO_FIT = {
    "training": {"chunk", "replicas"},
    "evaluation": {"within", "bootstraps", "workers", "report"},
}


def identity(data: StudyData, study: Study) -> dict[str, str]:
    """Checksums of what decides a fit. How it is run and reported is no part of it."""
    settings = study.model_dump(mode="json", exclude=_CHANGE_NO_FIT)
    return {
        "data": outputs.digest(dict(data.checksums), data.cohort.patients.tolist()),
        "settings": outputs.digest(settings, list(study.views)),
    }


@contextlib.contextmanager
def claim_for_study(
    folder: Path, study: Study, data: StudyData, results: Sequence[str], overwrite: bool, **run: str
) -> Iterator[None]:
    """`outputs.claim` for a verb on a study. `run` is what else makes it itself, such as its command."""
    protect_inputs(study, folder, results)
    with outputs.claim(folder, run | identity(data, study), results, overwrite):
        outputs.remove_partial(folder, results)
        yield


def protect_inputs(study: Study, folder: Path, results: Sequence[str]) -> None:
    for given in _paths(study.model_dump()):
        if any(given.is_relative_to(folder.resolve() / name) for name in results):
            raise InputError(
                f"{given}: the study reads this, and results would replace it. Choose another output."
            )


def _paths(settings: Mapping[str, Any]) -> Iterator[Path]:
    for value in settings.values():
        if isinstance(value, Mapping):
            yield from _paths(value)
        elif isinstance(value, Path):
            yield value
