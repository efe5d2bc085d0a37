"""Starting TensorFlow quietly. Call `start_tensorflow` before the first import of anything that uses it."""

import contextlib
import functools
import gc
import os
import sys
from collections.abc import Iterator

_KERAS_EXTRAS = ("sklearn", "matplotlib")
"""Keras imports these if it can, for wrappers and plots that we never use."""
_claimed = False


def claim_process() -> None:
    """Says that this process runs none of a user's code, which lets TensorFlow start a third sooner."""
    global _claimed
    _claimed = True


@functools.cache
def start_tensorflow() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    with _silenced(), _hurried() if _claimed else contextlib.nullcontext():
        import tensorflow as tf

        tf.config.list_physical_devices()
    tf.get_logger().setLevel("ERROR")


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """The C++ start-up notices come before the log level applies, so they are dropped at the descriptor."""
    sys.stderr.flush()
    standard_error = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)


@contextlib.contextmanager
def _hurried() -> Iterator[None]:
    """Imports without Keras's extras, and never searches what was imported for garbage."""
    hidden: dict = dict.fromkeys(set(_KERAS_EXTRAS) - set(sys.modules))  # None there makes an import fail
    sys.modules.update(hidden)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        for name in hidden:
            del sys.modules[name]
