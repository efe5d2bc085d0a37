"""The layout of a folder of patches, and the record that marks one slide in it as done."""

import dataclasses
import json
from pathlib import Path

from corrsurv_tf.outputs import FORMAT_VERSION, write_json

PATCH_TABLE, SLIDE_TABLE, PAGE = "patches.csv", "slides.csv", "overview.html"
PATCHES, OVERVIEWS, RECORDS = "patches", "overviews", "records"


@dataclasses.dataclass(frozen=True)
class Record:
    """What became of one slide."""

    slide: str
    corners: list[tuple[int, int]] = dataclasses.field(default_factory=list)
    """The patches' top left corners, in full-resolution pixels."""
    extent: int = 0
    slide_mpp: float | None = None
    rejected: dict[str, int] = dataclasses.field(default_factory=dict)
    """How many patches were read and found unfit, by reason."""
    note: str = ""
    """Why there are no patches, or what to know about those there are."""
    failed: bool = False
    """The slide or its annotations could not be used. Such a record is not saved, so a rerun tries again."""
    inputs: str = ""
    """A checksum of the slide, its annotations and the settings."""

    def patch_paths(self) -> list[str]:
        return [patch_path(self.slide, corner) for corner in self.corners]

    def save(self, output: Path) -> None:
        write_json(record_path(output, self.slide), {"format_version": FORMAT_VERSION, **vars(self)})


def patch_path(slide: str, corner: tuple[int, int]) -> str:
    return f"{PATCHES}/{slide}/{corner[0]}_{corner[1]}.jpg"


def overview_path(slide: str) -> str:
    return f"{OVERVIEWS}/{slide}.jpg"


def record_path(output: Path, slide: str) -> Path:
    return output / RECORDS / f"{slide}.json"


def finished_record(output: Path, slide: str) -> Record | None:
    """The slide's saved record, if all the files that it promises are still there."""
    try:
        saved = json.loads(record_path(output, slide).read_bytes())
        record = Record(**{field.name: saved[field.name] for field in dataclasses.fields(Record)})
    except (FileNotFoundError, ValueError, KeyError):
        return None
    whole = all((output / path).exists() for path in [overview_path(slide), *record.patch_paths()])
    return record if whole else None
