"""Show which views, features and patches give each patient their risk.

Writes attributions.csv, whose rows add up to each patient's risk less a reference risk; tables for the
cohort; heat maps of slides, also as GeoJSON for QuPath; and the page explanation.html.

  corrsurv explain --model runs/study-corrsurv --config study.yaml
"""

from absl import flags

from corrsurv_tf.cli import common

FLAGS = flags.FlagValues()
flags.DEFINE_string("model", None, "The output folder of `corrsurv train`.", flag_values=FLAGS)
common.define_study(FLAGS, "The study file (YAML) of the patients to explain. It needs no outcomes.")
common.define_output(FLAGS, "The folder for the results. Default: one under runs/.")


def main() -> None:
    from corrsurv_tf.api.explain import PAGE, explain

    output = common.output_folder(FLAGS, "explain")
    result = explain(common.path(FLAGS, "model"), common.study(FLAGS), output, FLAGS.overwrite)
    from corrsurv_tf.explaining.findings import findings
    from corrsurv_tf.reporting.terminal import results_text

    print(results_text([], findings(result), result.contract.simulated))
    print(f"\nOpen {output / PAGE}")
