"""Measure a trained model on another cohort.

Gives the C-index, calibration and Brier score with their intervals. The model is not changed.
It refuses another endpoint or time unit and, given a run folder, patients that it was trained on.
"""

from absl import flags

from corrsurv_tf.cli import common

FLAGS = flags.FlagValues()
flags.DEFINE_string("model", None, "A run folder, a SavedModel, or a served model's URL.", flag_values=FLAGS)
common.define_study(FLAGS, "The other cohort's study file (YAML).")
common.define_output(FLAGS, "The folder for the results. Default: one under runs/.")


def main() -> None:
    from corrsurv_tf.api.evaluate import evaluate
    from corrsurv_tf.reporting.terminal import evaluate_text

    output = common.output_folder(FLAGS, "evaluate")
    result = evaluate(common.required(FLAGS, "model"), common.study(FLAGS), output, FLAGS.overwrite)
    print(evaluate_text(result))
    print(f"\nThe results are in {output}")
