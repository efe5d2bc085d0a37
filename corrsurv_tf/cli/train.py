"""Fit a model on all of a study's patients, ready to serve.

With no study file, it cross-validates and trains on a simulated cohort. The same command again resumes.
"""

from absl import flags

from corrsurv_tf.cli import common

FLAGS = flags.FlagValues()
common.define_study(FLAGS, "The study file (YAML). Without one, a simulated cohort.")
flags.DEFINE_string(
    "method", "corrsurv", "A network or a *_cox method, or NAME/view+view.", flag_values=FLAGS
)
common.define_output(FLAGS, "The run folder. By default, one under runs/.")


def main() -> None:
    output = common.output_folder(FLAGS, FLAGS.method)
    if FLAGS.config:
        study = common.study(FLAGS)
        from corrsurv_tf.api.train import train

        if train(study, output, FLAGS.method, FLAGS.overwrite) is None:
            return
        print(f"Its accuracy is not estimated. For that: corrsurv crossval --config {FLAGS.config}")
    else:
        from corrsurv_tf.api.demo import demo
        from corrsurv_tf.reporting.terminal import crossval_text

        print(crossval_text(demo(output, FLAGS.method, FLAGS.set, FLAGS.overwrite)))
    print(f"Model:   {output / 'saved_model' / '1'}\nReport:  {output / 'report.html'}")
    print(f"Curves:  tensorboard --logdir {output}")
