"""A stage's state on disk, as one NumPy archive: arrays, and JSON for the rest."""

import dataclasses
import io
import json
import zipfile
from pathlib import Path

import numpy as np

from corrsurv_tf import outputs
from corrsurv_tf.errors import InputError
from corrsurv_tf.training.strategies import from_chief


@dataclasses.dataclass
class Checkpoint:
    history: dict[str, list]
    """What each validation saw."""
    best: list[np.ndarray]
    """Each member's weights at its best validation."""
    current: list[np.ndarray]
    """The weights and the optimiser's moments. A finished stage has none."""

    def save(self, path: Path) -> None:
        header = {"format_version": outputs.FORMAT_VERSION, "history": self.history, "best": len(self.best)}
        with outputs.replacing(path) as scratch:
            np.savez(scratch, np.array(json.dumps(header)), *self.best, *self.current)


def load_checkpoint(path: Path | None) -> Checkpoint | None:
    """The checkpoint at the chief's `path`, if there is one. Other workers have no path."""
    content = from_chief(b"+" + path.read_bytes() if path and path.exists() else b"")
    if not content:
        return None
    try:
        with np.load(io.BytesIO(content[1:]), allow_pickle=False) as archive:
            text, *arrays = (archive[f"arr_{index}"] for index in range(len(archive)))
        header = json.loads(str(text))
        return Checkpoint(header["history"], arrays[: header["best"]], arrays[header["best"] :])
    except (zipfile.BadZipFile, ValueError, KeyError, EOFError, OSError, NotImplementedError):
        raise InputError(
            f"{path or 'The chief'}: this checkpoint is damaged. Delete it, and the same command trains "
            "that stage again."
        ) from None
