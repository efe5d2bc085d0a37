"""Where SavedModels lie: integer versions under a base path, which a run folder keeps in `saved_model/`."""

import re
from pathlib import Path

from corrsurv_tf.errors import InputError

GRAPH_FILE = "saved_model.pb"
ASSETS = "assets.extra"
RUN_BASE = "saved_model"


def versions(base: Path) -> dict[int, Path]:
    """The version folders under `base`, newest first."""
    found = {int(path.name): path for path in base.iterdir() if re.fullmatch(r"[0-9]{1,18}", path.name)}
    return dict(sorted(found.items(), reverse=True))


def model_versions(path: Path) -> dict[int, Path]:
    """The versions, newest first, at a run folder, a base path or one SavedModel."""
    if (path / GRAPH_FILE).is_file():
        return {int(path.name) if path.name.isdecimal() else 1: path}
    base = path / RUN_BASE if (path / RUN_BASE).is_dir() else path
    if base.is_dir() and (found := versions(base)):
        return found
    absent = "this is a file, and not a folder" if path.exists() else "there is no such folder"
    cause = "there is no model here" if path.is_dir() else absent
    raise InputError(f"{path}: {cause}.\nGive the output folder of `corrsurv train` or of `corrsurv export`.")
