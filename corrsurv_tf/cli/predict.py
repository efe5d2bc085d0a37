"""Score new patients with a trained model, on this machine or on a server.

Writes a CSV file with each patient's risk (higher means an earlier event), views used, risk group and
survival probabilities. Views and columns are matched to the model by name. A server gets no identifiers.

  corrsurv predict --model runs/study-corrsurv --config new.yaml --output risks.csv
"""

from absl import flags

from corrsurv_tf.cli import common
from corrsurv_tf.progress import log

FLAGS = flags.FlagValues()
flags.DEFINE_string(
    "model", None, "A run folder, a SavedModel, or http://HOST:PORT/v1/models/NAME.", flag_values=FLAGS
)
common.define_study(FLAGS, "The study file (YAML) of the patients to score. It needs no outcomes.")
common.define_output(FLAGS, "The CSV file to write.")
flags.DEFINE_float(
    "timeout", 120, "Seconds to wait for a server to score one batch.", lower_bound=0.01, flag_values=FLAGS
)


def main() -> None:
    from corrsurv_tf.api.predict import predict

    model, output = common.required(FLAGS, "model"), common.path(FLAGS, "output")
    table = predict(model, common.study(FLAGS), output, FLAGS.overwrite, FLAGS.timeout)
    log.info(f"Scored {table.risk.count()} of {len(table)} patients: {output}")
