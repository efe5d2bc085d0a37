"""Adding a trained model to a TF Serving base path."""

from pathlib import Path

from corrsurv_tf.errors import InputError
from corrsurv_tf.serving.export import export_model
from corrsurv_tf.serving.folders import GRAPH_FILE
from corrsurv_tf.serving.runs import open_run


def export(run: Path, base: Path) -> Path:
    """Writes the model of `train`'s folder `run` as the next version under `base`. Returns its folder."""
    if base.is_file() or (base / GRAPH_FILE).exists():
        raise InputError(
            f"{base}: is no base path. Give the folder that holds, or will hold, 1/, 2/ and so on."
        )
    return export_model(*open_run(run), base)
