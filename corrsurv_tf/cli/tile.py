"""Cut patches from slides, inside pathologists' annotations or wherever there is tissue.

Writes JPEG patches, patches.csv, a picture of each slide, and overview.html to skim them all.
The same command again does only what is left. The status is 1 if a slide could not be read.

  corrsurv tile --slides slides/ --annotations qupath/ --labels Tumor --output patches/
"""

import csv
import re
from pathlib import Path
from typing import Any, TypeVar

import pydantic
from absl import flags

from corrsurv_tf.cli import common
from corrsurv_tf.config.tables import TableSettings
from corrsurv_tf.config.tiling import TilingSettings
from corrsurv_tf.errors import InputError, examples

_Settings = TypeVar("_Settings", TableSettings, TilingSettings)

FLAGS = flags.FlagValues()
flags.DEFINE_string("slides", None, "A slide, or a folder that is searched for slides.", flag_values=FLAGS)
flags.DEFINE_string(
    "annotations", None, "An annotation file, or a folder of them named after the slides.", flag_values=FLAGS
)
for _name, _define in {
    "labels": flags.DEFINE_multi_string,
    "exclude": flags.DEFINE_multi_string,
    "size": flags.DEFINE_integer,
    "mpp": flags.DEFINE_float,
    "slide_mpp": flags.DEFINE_float,
    "per_slide": flags.DEFINE_integer,
    "seed": flags.DEFINE_integer,
    "filters": flags.DEFINE_bool,
}.items():
    _field = TilingSettings.model_fields[_name]
    _define(_name, _field.default, _field.description, flag_values=FLAGS)  # type: ignore[operator]
flags.DEFINE_string(
    "id_pattern", None, "A regular expression whose first group is a slide's patient.", flag_values=FLAGS
)
flags.DEFINE_string("id_map", None, "A table with the columns slide_id and patient_id.", flag_values=FLAGS)
flags.DEFINE_string(
    "shard",
    None,
    "i/n tiles one nth of the slides, from 0/n. A last run without it joins them.",
    flag_values=FLAGS,
)
flags.DEFINE_integer("workers", None, "Threads. By default, one a core.", lower_bound=1, flag_values=FLAGS)
common.define_output(FLAGS, "The folder to write to.")


def main() -> int:
    from corrsurv_tf.api.tile import tile
    from corrsurv_tf.slides.records import PAGE, PATCH_TABLE
    from corrsurv_tf.slides.tiling import require_patches

    slides, output = common.path(FLAGS, "slides"), common.path(FLAGS, "output")
    results = tile(
        slides,
        output,
        _settings(),
        annotations=_optional_path("annotations"),
        id_pattern=_checked(TableSettings, id_pattern=FLAGS.id_pattern).id_pattern,
        id_map=_optional_path("id_map"),
        shard=_shard(),
        workers=FLAGS.workers,
        overwrite=FLAGS.overwrite,
    )
    if not FLAGS.shard:
        require_patches(results, slides)
    counts = [len(record.corners) for record in results if record.corners]
    print(f"Patches: {sum(counts)}, from {len(counts)} of {len(results)} slides.")
    if FLAGS.shard:
        print(f"When every shard has ended, run this command without --shard to write {PATCH_TABLE}.")
    else:
        print(f"They are listed in {output / PATCH_TABLE}. To check them, open {output / PAGE}")
    if failed := [record.slide for record in results if record.failed]:
        raise InputError(f"These slides failed: {examples(failed)}. The same command tries only them again.")
    return 0


def _settings() -> TilingSettings:
    given: dict[str, Any] = {name: FLAGS[name].value for name in TilingSettings.model_fields}
    for name in ("labels", "exclude"):  # repeated, or joined by commas
        given[name] = [label.strip() for row in csv.reader(given[name]) for label in row if label.strip()]
    return _checked(TilingSettings, **given)


def _checked(section: type[_Settings], **given: Any) -> _Settings:
    try:
        return section(**given)
    except pydantic.ValidationError as error:
        raise InputError(
            "\n".join(f"--{p['loc'][0]} {p['input']}: {p['msg']}." for p in error.errors())
        ) from None


def _optional_path(name: str) -> Path | None:
    return common.path(FLAGS, name) if FLAGS[name].value else None


def _shard() -> tuple[int, int] | None:
    if FLAGS.shard is None:
        return None
    if not (parts := re.fullmatch(r"(\d+)/(\d+)", FLAGS.shard.strip())):
        raise InputError(f"--shard {FLAGS.shard}: write it as i/n, such as 0/4 for the first of four.")
    return int(parts[1]), int(parts[2])
