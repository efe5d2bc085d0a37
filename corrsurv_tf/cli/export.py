"""Add a trained model to a TF Serving base path, as its next version.

The version appears whole, after a check against the Keras model, so a running server can pick it up.

  corrsurv export --model runs/study-corrsurv --output export/models/corrsurv
"""

from absl import flags

from corrsurv_tf.cli import common
from corrsurv_tf.progress import log

FLAGS = flags.FlagValues()
flags.DEFINE_string("model", None, "The output folder of train.", flag_values=FLAGS)
flags.DEFINE_string("output", None, "The base path, which holds the versions 1/, 2/, ...", flag_values=FLAGS)


def main() -> None:
    from corrsurv_tf.api.export import export

    version = export(common.path(FLAGS, "model"), common.path(FLAGS, "output"))
    log.info(f"Exported version {version.name}: {version}")
