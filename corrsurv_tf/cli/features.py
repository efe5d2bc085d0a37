"""Turn patches into a table of features, with one row per patient.

The table can be a view of a study. Finished patches are cached, so the same command again resumes.

  corrsurv features --patches patches/patches.csv --encoder cellprofiler --output nuclei.csv
"""

from absl import flags

from corrsurv_tf.cli import common
from corrsurv_tf.progress import log

FLAGS = flags.FlagValues()
flags.DEFINE_string(
    "patches", None, "A patches.csv with the columns patient_id and path, or its folder.", flag_values=FLAGS
)
flags.DEFINE_string(
    "encoder",
    "cellprofiler",
    "cellprofiler measures nuclei and cells. A pretrained model is hf://owner/model or a folder.",
    flag_values=FLAGS,
)
flags.DEFINE_float(
    "mpp", None, "The patches' microns per pixel, in place of what patches.csv states.", flag_values=FLAGS
)
common.define_output(FLAGS, "The CSV file to write.")


def main() -> None:
    from corrsurv_tf.api.features import features

    patches, output = common.path(FLAGS, "patches"), common.path(FLAGS, "output")
    table = features(patches, FLAGS.encoder, output, FLAGS.overwrite, FLAGS.mpp)
    log.info(f"Wrote {table.shape[1] - 1} features of {len(table)} patients: {output}")
