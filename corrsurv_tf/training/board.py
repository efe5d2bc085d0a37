"""A stage's live curves and settings for TensorBoard. They name no patient and no path."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf
import yaml

from corrsurv_tf.config.study import Study
from corrsurv_tf.errors import InputError

_TAGS = {
    "loss": "{stage}/loss",
    "validation_loss": "{stage}/validation_loss",
    "validation_c_index": "survival/validation_c_index",
    "validation_correlation": "{stage}/validation_correlation",
    "effective_rank": "{stage}/effective_rank",
}


class Board:
    def __init__(self, folder: Path, stage: str, study: Study, resolved: dict[str, object]) -> None:
        """`resolved` holds the values that this stage chose for the settings that the study left open."""
        self._folder, self._stage, self._shown = folder / stage, stage, 0
        self._prefix = "simulated_" if study.simulated else ""
        shutil.rmtree(self._folder, ignore_errors=True)  # a resumed stage shows its whole history again
        settings = study.model_dump(mode="json", include={"seed", "simulated", "model", "training"})
        settings["training"] |= resolved
        with self._writing():
            self._writer = tf.summary.create_file_writer(str(self._folder), max_queue=1000, flush_millis=2000)
            with self._writer.as_default(step=0):
                tf.summary.text("settings", f"```\n{yaml.safe_dump(settings, sort_keys=False)}```")

    def show(self, history: dict[str, list], flush: bool) -> None:
        """Adds the validations that are new in `history`."""
        with self._writing():
            for index in range(self._shown, len(history["epoch"])):
                # One record holds the whole row, as tf.summary.scalar costs more than a step on a table.
                row = tf.compat.v1.Summary()
                for name, tag in _TAGS.items():
                    if name in history and (value := history[name][index]) is not None:
                        row.value.add(tag=self._prefix + tag.format(stage=self._stage), simple_value=value)
                with self._writer.as_default():
                    tf.summary.experimental.write_raw_pb(row.SerializeToString(), history["epoch"][index])
            self._shown = len(history["epoch"])
            if flush:
                self._writer.flush()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except tf.errors.OpError as error:
            raise InputError(f"{self._folder}: could not be written ({error.message}).") from None
