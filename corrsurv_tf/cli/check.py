"""Read a study's files, and say what they hold, before any training.

Prints the patients, the events, each view's size and blanks, and who was left out and why. Writes
cohort.csv, excluded.csv, and each table as it was read under views/.

  corrsurv check --config study.yaml --output checked
  corrsurv check --clinical data_clinical_patient.txt --set clinical.endpoint=DFS
"""

from absl import flags

from corrsurv_tf.cli import common
from corrsurv_tf.errors import InputError, examples

FLAGS = flags.FlagValues()
common.define_study(FLAGS)
flags.DEFINE_string(
    "clinical", None, "A clinical table to check alone, with no study file.", flag_values=FLAGS
)
common.define_output(FLAGS, "The folder to write. By default, one under runs/.")


def main() -> None:
    from corrsurv_tf.api.check import check
    from corrsurv_tf.cohort.summary import summary
    from corrsurv_tf.config.loading import make_study

    if FLAGS.clinical and FLAGS.config:
        raise InputError("Give --config or --clinical, and not both.")
    study = (
        make_study({"clinical": FLAGS.clinical}, overrides=FLAGS.set)
        if FLAGS.clinical
        else common.study(FLAGS)
    )
    FLAGS.config = FLAGS.config or FLAGS.clinical  # it names the default output folder
    output = common.output_folder(FLAGS, "check")
    data = check(study, output, FLAGS.overwrite)
    print(summary(data))
    if study.clinical and len(data.excluded):
        print("Who was left out (excluded.csv has them all)")
        for reason, patients in data.excluded.groupby("reason")["patient_id"]:
            print(f"  {reason}: {examples(patients)}")
    print(f"Written to {output}")
