"""Writing results safely: whole files or none, one run per folder, and text that stays text."""

import contextlib
import filecmp
import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock

from corrsurv_tf.errors import InputError, examples

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
RUN_FILE = "run.json"
SETTINGS_FILE = "config.yaml"
TRAINED_ON = "trained_on.csv"
PARTIAL = ".partial-"
"""Starts the name of whatever is still being written."""
_FORMULA = re.compile(r"'*[=+\-@\t\r](?![\d.]*$)")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path beside `path`, which takes its place only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{PARTIAL}{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise unwritten(path, error) from error
    finally:
        _remove(scratch)


def unwritten(path: Path, cause: OSError | str) -> InputError:
    reason = os.strerror(cause.errno) if isinstance(cause, OSError) and cause.errno else cause
    return InputError(f"{path}: could not be written ({reason}). Earlier results are whole.")


def remove_partial(folder: Path, results: Sequence[str]) -> None:
    """Removes what a killed run left half written. Only for a run that has `folder` to itself."""
    for name in results:
        for scratch in [*folder.glob(f"{PARTIAL}*-{name}"), *folder.glob(f"{name}/**/{PARTIAL}*")]:
            _remove(scratch)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, allow_nan=False) + "\n")


def write_csv(path: Path, table: "pd.DataFrame") -> None:
    """Writes `table` without its index. Text that a spreadsheet would run gets a leading apostrophe."""
    with replacing(path) as scratch:
        _as_text_cells(table).to_csv(scratch, index=False)


def claim_csv(path: Path, table: "pd.DataFrame", overwrite: bool) -> None:
    """`write_csv` for a job whose whole result is one file: it replaces another only with `overwrite`."""
    with replacing(path) as scratch:
        _as_text_cells(table).to_csv(scratch, index=False)
        occupied = not overwrite and path.exists() and path.stat().st_size
        if occupied and not filecmp.cmp(scratch, path, shallow=False):
            raise InputError(
                f"{path}: holds something else.\nChoose another file, or replace it with --overwrite."
            )


def _as_text_cells(table: "pd.DataFrame") -> "pd.DataFrame":
    safe = table.rename(columns=as_text)
    for column in safe.select_dtypes(["object", "string", "category"]):
        safe[column] = safe[column].map(as_text)
    return safe


def as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def as_typed(cell: str) -> str:
    """Undoes `as_text`, for reading our own files back."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def cache_folder() -> Path:
    """Where patches and features are kept between runs. It holds patient data, so only its owner reads it."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    folder = Path(os.environ.get("CORRSURV_CACHE") or caches / "corrsurv").expanduser()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def digest(*parts: Any) -> str:
    """A short checksum of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


@contextlib.contextmanager
def claim(folder: Path, run: dict[str, str], results: Sequence[str], overwrite: bool) -> Iterator[None]:
    """Holds `folder` for one run, so that it resumes its own results and never mixes with another's.

    Args:
        run: what makes this run itself, such as {"command": "train", "data": ..., "settings": ...}.
        results: the files and folders that it writes. Only results are ever deleted, with `overwrite`.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file, and the output must be a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(f"{folder}: another run is writing here. Wait, or choose another output.") from None
    with lock:
        earlier = _earlier_run(folder / RUN_FILE)
        names = {Path(name).name for name in [*results, *earlier.get("results", [])]} - {"", ".."}
        found = sorted(name for name in names if (folder / name).exists())
        changed = [key for key in run if earlier.get("run", {}).get(key) != run[key]]
        # Settings alone are what a run that failed at once leaves, and are nothing to lose.
        fruitless = earlier and found == [SETTINGS_FILE]
        if found and changed and not (overwrite or fruitless):
            why = f"what differs: {examples(changed)}" if earlier else f"it has {examples(found)}"
            raise InputError(
                f"{folder}: holds the results of another run ({why}).\n"
                "Choose another output folder, or replace them with --overwrite."
            )
        # An overwrite that was cut short has replaced the other run already, so the same command resumes it.
        if changed or (overwrite and not earlier.get("overwriting")):
            for name in found:
                _remove(folder / name)
        record = {"format_version": FORMAT_VERSION, "run": run, "results": results}
        write_json(folder / RUN_FILE, record | {"overwriting": True} if overwrite else record)
        yield
        if overwrite:
            write_json(folder / RUN_FILE, record)


def _earlier_run(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_text(encoding="utf-8")))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
