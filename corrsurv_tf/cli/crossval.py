"""Estimate how well methods predict survival, by cross-validation.

Every method is fitted on the same folds. A method is NAME, or NAME/view+view to restrict it to
those views, and "paper" stands for the 15 rows of the paper's Table 1. The others are compared with
the first. Finished folds are kept, so the same command again does only what is left.
"""

from absl import flags

from corrsurv_tf.cli import common

FLAGS = flags.FlagValues()
common.define_study(FLAGS)
flags.DEFINE_list(
    "methods",
    None,
    "Methods, separated by commas. Default: corrsurv,ridge_cox. With covariates, clinical_cox is added.",
    flag_values=FLAGS,
)
common.define_output(FLAGS, "The folder for the results. Default: one under runs/.")


def main() -> int:
    from corrsurv_tf.api.crossval import crossval
    from corrsurv_tf.reporting.terminal import crossval_text

    output = common.output_folder(FLAGS, "crossval")
    result = crossval(common.study(FLAGS), FLAGS.methods or (), output, FLAGS.overwrite)
    print(crossval_text(result))
    print(f"\nThe results are in {output}")
    return 1 if result.failed else 0
