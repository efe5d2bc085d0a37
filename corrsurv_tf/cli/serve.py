"""Answer TF Serving's REST API on this machine, with no Docker.

It serves the newest version under the base path, and picks up new ones as they are exported.
A SavedModel is a program: serve only models from people you trust.

  corrsurv serve --model export/models/corrsurv
"""

import contextlib
import signal
import time

from absl import flags

from corrsurv_tf.cli import common
from corrsurv_tf.progress import log

FLAGS = flags.FlagValues()
flags.DEFINE_string("model", None, "A base path written by export, or a run folder.", flag_values=FLAGS)
flags.DEFINE_string("name", "corrsurv", "The model's name in its URL.", flag_values=FLAGS)
flags.DEFINE_integer("port", 8501, "The port, or 0 for any free one.", 0, 65535, flag_values=FLAGS)
flags.DEFINE_string(
    "host",
    "127.0.0.1",
    "The address to listen on. Any other opens the model to the network.",
    flag_values=FLAGS,
)
flags.DEFINE_integer(
    "max_request_mb",
    None,
    "The largest request. By default 64 for a model of tables, and 512 for one with patches or embeddings.",
    lower_bound=1,
    flag_values=FLAGS,
)


def main() -> None:
    from corrsurv_tf.api.serve import serve

    model, host = common.path(FLAGS, "model"), common.required(FLAGS, "host")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        contextlib.suppress(KeyboardInterrupt),
        serve(model, FLAGS.name, FLAGS.port, host, FLAGS.max_request_mb) as url,
    ):
        log.info(f"Serving {url}\nStop with Ctrl-C.")
        while True:
            time.sleep(3600)
