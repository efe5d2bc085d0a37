"""Slides and annotations to a folder of patches."""

from pathlib import Path

from corrsurv_tf.cohort.identifiers import matching
from corrsurv_tf.config.tiling import TilingSettings
from corrsurv_tf.errors import InputError
from corrsurv_tf.slides.records import Record
from corrsurv_tf.slides.tiling import Job, tile_cohort


def tile(
    slides: Path,
    output: Path,
    settings: TilingSettings | None = None,
    *,
    annotations: Path | None = None,
    id_pattern: str | None = None,
    id_map: Path | None = None,
    shard: tuple[int, int] | None = None,
    workers: int | None = None,
    overwrite: bool = False,
) -> list[Record]:
    """Tiles one slide or a folder into `output`, and returns what became of each slide.

    Args:
        id_pattern: a regular expression whose first group, or whole match, in a slide's name is its patient.
        id_map: a table of slides and their patients.
        shard: (i, n) tiles every nth slide from the ith. A last call without it writes `patches.csv`.
    """
    if shard and not 0 <= shard[0] < shard[1]:
        raise InputError(f"There is no shard {shard[0]}/{shard[1]}: shards count from 0, as in 0/4 to 3/4.")
    job = Job(slides, annotations, settings or TilingSettings(), matching(id_pattern, id_map))
    return tile_cohort(job, output, shard, workers, overwrite)
