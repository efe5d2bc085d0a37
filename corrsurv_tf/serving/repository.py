"""The versions that the local server has loaded, kept in step with the folders on disk."""

import contextlib
import gc
from pathlib import Path

from corrsurv_tf.errors import InputError
from corrsurv_tf.progress import log
from corrsurv_tf.serving.batches import synthetic_batch
from corrsurv_tf.serving.folders import model_versions
from corrsurv_tf.serving.saved_model import SavedModel

KEPT = 2
"""The version before the newest stays, so that a client that began on it can finish."""


class Repository:
    """One thread calls `refresh`. Any may read `loaded` and `damaged`, which are replaced, never edited."""

    def __init__(self, path: Path) -> None:
        self.loaded: dict[int, SavedModel] = {}
        self.damaged: frozenset[int] = frozenset()
        self._path = path
        self._tried: dict[int, object] = {}
        self._load(model_versions(path))
        if not self.loaded:
            raise InputError(f"{path}: no version could be loaded. Export the model again.")

    def refresh(self) -> None:
        with contextlib.suppress(InputError, OSError):  # the folder is being moved or rewritten
            self._load(model_versions(self._path))

    def _load(self, folders: dict[int, Path]) -> None:
        loaded, tried = {}, {}
        for number, folder in folders.items():
            tried[number] = _stamp(folder)
            fresh = self._open(number, folder) if tried[number] != self._tried.get(number) else None
            if model := fresh or self.loaded.get(number):
                loaded[number] = model
            if len(loaded) == KEPT:
                break
        self._tried = tried
        if loaded and loaded != self.loaded:
            self.loaded = loaded
            log.info(f"Version {max(loaded)} is now the one in use.")
            gc.collect()  # a graph is full of cycles, and would otherwise outlive its version for long
        self.damaged = frozenset(tried.keys() - self.loaded.keys())

    def _open(self, number: int, folder: Path) -> SavedModel | None:
        try:
            model = SavedModel(folder)
            model.run(synthetic_batch(model.contract))
        except Exception as error:  # however it is damaged, the versions in use must go on
            cause = error if isinstance(error, InputError) else type(error).__name__
            log.warning(f"Version {number} was not loaded, and is tried again when its files change. {cause}")
            return None
        return model


def _stamp(folder: Path) -> object:
    """Changes when any file does, as while a version is being copied in."""
    files = {path: path.stat() for path in folder.rglob("*") if path.is_file()}
    return {path: (status.st_size, status.st_mtime_ns) for path, status in files.items()}
