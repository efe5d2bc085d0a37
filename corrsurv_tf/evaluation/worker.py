"""A process that fits folds on one core. Jobs and results travel through its standard input and output."""

import contextlib
import logging
import os
import pickle
import queue
import subprocess
import sys
import threading
from typing import IO, Any

from corrsurv_tf.evaluation.fitting import Failure, Fitter, Job
from corrsurv_tf.evaluation.scores import Predictions
from corrsurv_tf.progress import log
from corrsurv_tf.runtime import claim_process

ONE_TENSORFLOW_THREAD = {"TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "1"}
_ONE_THREAD = ONE_TENSORFLOW_THREAD | {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")
}
# Not multiprocessing, which would run the user's script again. Ctrl-C is left to the parent.
_PROGRAM = f"import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); import {__name__} as w; w.serve()"
_GONE = (EOFError, OSError, ValueError, pickle.UnpicklingError)


class Worker:
    """The parent's end. A process that dies fails only its own job, and the next job gets a new one."""

    def __init__(self, fitter: Fitter) -> None:
        self._fitter = Fitter(fitter.cohort, fitter.study, fitter.times)
        self._process: subprocess.Popen | None = None
        self._closed = False

    def start(self) -> None:
        """Returns once the process has its data, or has died."""
        if self._closed or (self._process and self._process.poll() is None):
            return
        self._stop()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        if self._closed:
            self._stop()
        with contextlib.suppress(*_GONE):
            self._ask(self._fitter)

    def __call__(self, job: Job) -> Predictions | Failure:
        try:
            return self._ask(job)
        except _GONE:
            return Failure(
                f"Its process ended with status {self._stop()}. "
                "If memory ran out, fit fewer folds at once: --set evaluation.workers=1"
            )

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _ask(self, message: Any) -> Any:
        if not (self._process and self._process.stdin and self._process.stdout):
            raise EOFError
        _send(message, self._process.stdin)
        return pickle.load(self._process.stdout)

    def _stop(self) -> int | None:
        if self._process is None:
            return None
        with contextlib.suppress(OSError), self._process:
            self._process.kill()
        return self._process.wait()


def serve() -> None:
    """The worker's end."""
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not land among the results
    log.setLevel(logging.WARNING)
    claim_process()
    inbox: queue.SimpleQueue = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(inbox,), daemon=True).start()
    fitter = inbox.get()
    _send("ready", results)
    while True:
        _send(fitter(inbox.get()), results)


def _listen(inbox: queue.SimpleQueue) -> None:
    """Reads even during a fit, so that the pipe's end, however the parent died, ends the worker at once."""
    try:
        while True:
            inbox.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(1)


def _send(message: Any, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()
