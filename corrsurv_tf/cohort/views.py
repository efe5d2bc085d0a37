"""The three kinds of view. Each has one entry per patient of its cohort, and any entry may be missing."""

import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import numpy as np

from corrsurv_tf.progress import progress


@dataclasses.dataclass(frozen=True, eq=False)
class TableView:
    features: tuple[str, ...]
    values: np.ndarray
    """float32 [patients, features]: raw values, NaN for a blank, a level's index for a category."""
    levels: Mapping[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)
    """The unordered levels of each categorical feature."""
    stages: tuple[str, ...] = ()
    """Features that are a tumour stage: words in the file, ordered numbers here."""

    @functools.cached_property
    def present(self) -> np.ndarray:
        return np.isfinite(self.values).any(axis=1)

    def take(self, rows: np.ndarray) -> Self:
        return dataclasses.replace(self, values=self.values[rows])


@dataclasses.dataclass(frozen=True)
class EmbeddingFile:
    """An HDF5 file whose `dataset` is [count, width], one row per patch, or [width] for a whole slide."""

    path: Path
    dataset: str
    count: int


@dataclasses.dataclass(frozen=True, eq=False)
class EmbeddingView:
    """Patch embeddings, which stay on disk."""

    files: tuple[tuple[EmbeddingFile, ...], ...]
    width: int
    table: TableView | None = None
    """What the classical methods see: each patient's mean, unless the study gives a table."""

    @functools.cached_property
    def counts(self) -> np.ndarray:
        return np.array([sum(file.count for file in files) for files in self.files], dtype=np.int64)

    @property
    def present(self) -> np.ndarray:
        return self.counts > 0

    def take(self, rows: np.ndarray) -> Self:
        table = self.table and self.table.take(rows)
        return dataclasses.replace(self, files=tuple(self.files[row] for row in rows), table=table)

    def means(self) -> TableView:
        """Each patient's mean embedding. It reads every file."""
        means = np.full((len(self.files), self.width), np.nan, np.float32)
        for patient in progress(np.flatnonzero(self.present), "Averaging embeddings", unit="patient"):
            means[patient] = self.read(patient).mean(axis=0, dtype=np.float64)
        return TableView(tuple(f"embedding_{index}" for index in range(self.width)), means)

    def read(self, patient: int, patches: np.ndarray | None = None) -> np.ndarray:
        """float32 [patches, width] of one patient: all, or those at the increasing indexes `patches`."""
        import h5py

        parts, start = [np.empty((0, self.width), np.float32)], 0
        for file in self.files[patient]:
            end = start + file.count
            rows = slice(None) if patches is None else patches[(patches >= start) & (patches < end)] - start
            with h5py.File(file.path) as opened:
                stored = opened[file.dataset]
                table = stored if stored.ndim == 2 else stored[()].reshape(-1, self.width)
                parts.append(table[rows].reshape(-1, self.width))
            start = end
        return np.concatenate(parts, dtype=np.float32)


@dataclasses.dataclass(frozen=True, eq=False)
class PatchView:
    """Square JPEG or PNG patches, which stay on disk."""

    paths: tuple[tuple[Path, ...], ...]
    size: int
    mpp: float | None = None
    table: TableView | None = None
    """What the classical methods see: hand-crafted features, unless the study gives a table."""
    encoder: str | None = None
    """The frozen encoder that made `embeddings`."""
    embeddings: EmbeddingView | None = None
    """That encoder's cached output: one row per path, in the same order."""

    @functools.cached_property
    def counts(self) -> np.ndarray:
        return np.array([len(paths) for paths in self.paths], dtype=np.int64)

    @property
    def present(self) -> np.ndarray:
        return self.counts > 0

    def take(self, rows: np.ndarray) -> Self:
        return dataclasses.replace(
            self,
            paths=tuple(self.paths[row] for row in rows),
            table=self.table and self.table.take(rows),
            embeddings=self.embeddings and self.embeddings.take(rows),
        )


View = TableView | PatchView | EmbeddingView
