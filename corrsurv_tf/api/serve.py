"""Serving a model on this machine."""

from contextlib import AbstractContextManager
from pathlib import Path

from corrsurv_tf.serving.server import running


def serve(
    model: Path,
    name: str = "corrsurv",
    port: int = 8501,
    host: str = "127.0.0.1",
    max_request_mb: int | None = None,
) -> AbstractContextManager[str]:
    """Answers TF Serving's REST API for the length of a `with` block, to which it gives the model's URL.

    `model` is a base path, a run folder or a SavedModel. Port 0 takes any free port.
    """
    return running(model, name, host, port, max_request_mb)
