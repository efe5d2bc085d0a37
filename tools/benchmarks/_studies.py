"""Made-up studies of a given size, and a network's training steps on one."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from corrsurv_tf import prepare
from corrsurv_tf.cohort.simulated import STUDY_FILE, tissue, write_simulated_study
from corrsurv_tf.config.loading import load_study
from corrsurv_tf.progress import log
from corrsurv_tf.runtime import start_tensorflow
from tools.benchmarks.harness import PEERS

_DISTINCT_PATCHES = 40


def study_file(patients: int, patches: int = 1, size: int = 16, proteins: int = 174) -> Path:
    """Kept between runs. Its patches are copies of a few, which cost as much to read and decode."""
    folder = PEERS / "studies" / f"{patients}-{patches}-{size}-{proteins}"
    if not (folder / "done").exists():
        write_simulated_study(folder, patients, patches, 8, proteins)
        random = np.random.default_rng(0)
        images = [
            cv2.imencode(".jpg", tissue(1, size, random), [cv2.IMWRITE_JPEG_QUALITY, 90])[1]
            for _ in range(_DISTINCT_PATCHES)
        ]
        for path in pd.read_csv(folder / "patches.csv")["path"]:
            (folder / path).write_bytes(images[random.integers(len(images))].tobytes())
        (folder / "done").touch()
    return folder / STUDY_FILE


class Stepper:
    """A method's survival stage on all of a study's patients, without validation."""

    def __init__(self, study: Path, method: str, *settings: str) -> None:
        start_tensorflow()
        from corrsurv_tf.training.stages import Stage, training_plan
        from corrsurv_tf.training.trainer import Update

        log.setLevel("WARNING")
        loaded = load_study(study, settings)
        data, (choice,) = prepare.load(loaded, [method])
        self.trainer, inputs = choice.build(loaded).set_up(data.cohort.with_views(choice.views))
        self.update, everyone = Update("survival", 1e-3), np.ones((len(data.cohort), 1))
        self.plan = training_plan(self.trainer, Stage(self.update, everyone, everyone), inputs)
        self.feeds = self.trainer.feeds(inputs, self.plan)

    def epochs(self, count: int = 1) -> Callable[[], float]:
        return lambda: self.trainer.train(self.update, self.feeds, 0, count * self.plan.steps_per_epoch)
