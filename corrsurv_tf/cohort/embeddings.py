"""A folder of per-slide HDF5 files from TRIDENT, CLAM or STAMP as a view. The embeddings stay on disk."""

import collections
import zlib
from pathlib import Path

import h5py

from corrsurv_tf.cohort.identifiers import Matching, slide_name
from corrsurv_tf.cohort.readings import Reading, group
from corrsurv_tf.cohort.views import EmbeddingFile, EmbeddingView
from corrsurv_tf.errors import InputError, examples
from corrsurv_tf.outputs import digest
from corrsurv_tf.progress import progress

_DATASETS = ("features", "feats")  # TRIDENT's and CLAM's, then STAMP's


def read_embeddings(folder: Path, matching: Matching) -> Reading:
    if not folder.is_dir():
        raise InputError(f"{folder}: there is no such folder. Name the folder of per-slide HDF5 files.")
    paths = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in (".h5", ".hdf5"))
    found = [
        header for path in progress(paths, "Checking embeddings", unit="file") if (header := _header(path))
    ]
    if not found:
        raise InputError(
            f'{folder}: holds no .h5 file with patch embeddings in a dataset "features" or "feats".\n'
            "Name the folder of features that TRIDENT or STAMP wrote, or CLAM's h5_files."
        )
    files, widths, checksums = zip(*found, strict=True)
    names = [file.path.name for file in files]
    if twice := [name for name, count in collections.Counter(names).items() if count > 1]:
        raise InputError(f"{folder}: holds {examples(twice, 3)} more than once. Name one encoder's folder.")
    width = collections.Counter(widths).most_common(1)[0][0]
    if odd := [f"{name} has {own}" for name, own in zip(names, widths, strict=True) if own != width]:
        raise InputError(
            f"{folder}: most files have {width} numbers a patch, but {examples(odd, 3)}.\n"
            "Use one encoder for all the slides."
        )
    grouping = group(names, list(matching.patients([slide_name(name) for name in names])), what="slides")
    view = EmbeddingView(tuple(tuple(files[row] for row in rows) for rows in grouping.rows), width)
    skipped = (f"{len(paths) - len(files)} files hold no embeddings.",) if len(paths) > len(files) else ()
    checksum = digest(list(grouping.patients), [[checksums[row] for row in rows] for rows in grouping.rows])
    return Reading(folder, grouping.patients, view, checksum, grouping.notes + skipped, grouping.only_normal)


def _header(path: Path) -> tuple[EmbeddingFile, int, int] | None:
    """The file, its width, and a checksum of its length and its two ends. None if it has no rows."""
    try:
        with h5py.File(path) as opened:
            name = next((name for name in _DATASETS if isinstance(opened.get(name), h5py.Dataset)), None)
            if name is None or not opened[name].size:
                return None
            dataset = opened[name]
            if dataset.shape[:-2] not in ((), (1,)) or not dataset.ndim or dataset.dtype.kind not in "fiu":
                raise InputError(
                    f'{path}: "{name}" has the shape {dataset.shape}, and must be numbers [patches, width].\n'
                    "Make it again, or remove it."
                )
            width = dataset.shape[-1]
            count = dataset.size // width
            ends = dataset[0].tobytes() + dataset[-1].tobytes()
            return EmbeddingFile(path, name, count), width, zlib.crc32(ends, count)
    except OSError:
        raise InputError(f"{path}: not a whole HDF5 file. Make it again, or remove it.") from None
