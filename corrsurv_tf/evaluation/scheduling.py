"""Where the folds are fitted: in this process, in workers, or both."""

import collections
import contextlib
import ctypes
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures

import joblib

from corrsurv_tf.evaluation.fitting import Failure, Fitter, Job
from corrsurv_tf.evaluation.scores import Predictions
from corrsurv_tf.evaluation.worker import ONE_TENSORFLOW_THREAD, Worker
from corrsurv_tf.progress import progress

Finished = Callable[[Job, Predictions | Failure], None]
_TINY = 1.5
"""Seconds. Work that is over by then would gain nothing from starting workers."""
_NETWORK_BYTES = 3 * 2**30


def run_jobs(jobs: Sequence[Job], fitter: Fitter, finished: Finished, single_split: bool) -> None:
    """Calls `finished` with each job's result, in no fixed order and one call at a time.

    Threads change how sums round, so a network has one thread whatever the number of workers.
    The exceptions never go to a worker: it has a GPU, or the study has a single split.
    """
    networks = [job for job in jobs if job.choice.entry.network]
    classical = [job for job in jobs if not job.choice.entry.network]
    cores = fitter.study.evaluation.workers or _affordable(bool(networks))
    with progress(None, "Fitting", total=len(jobs), unit="fold") as bar:
        lock = threading.Lock()

        def counted(job: Job, result: Predictions | Failure) -> None:
            with lock:
                finished(job, result)
                bar.update()

        if networks and (single_split or _has_gpu()):
            _Queue(networks, fitter, counted).share(workers=0)
            networks = []
        if networks and cores > 1:
            _Queue(networks + classical, fitter, counted).hand_out(cores, lambda: bar.update(0))
            return
        with _environment(ONE_TENSORFLOW_THREAD if networks else {}):
            _Queue(networks + classical, fitter, counted).share(workers=cores - 1)


class _Queue:
    """Jobs that go to whoever is free. Each worker is driven by a thread of this process."""

    def __init__(self, jobs: Sequence[Job], fitter: Fitter, finished: Finished) -> None:
        self._jobs, self._fitter, self._finished = collections.deque(jobs), fitter, finished
        self._over = threading.Event()
        self._unfinished = set(jobs)

    def share(self, workers: int) -> None:
        """Fits here, joined by `workers` unless the work turns out to be tiny."""
        with self._driving(min(workers, len(self._jobs) - 1), _TINY) as drivers:
            while job := self._next():
                self._finish(job, self._fitter(job))
            self._wait(drivers, lambda: None)

    def hand_out(self, workers: int, waiting: Callable[[], object]) -> None:
        """Leaves every job to `workers`, so that this process never imports TensorFlow."""
        with self._driving(min(workers, len(self._jobs)), 0) as drivers:
            self._wait(drivers, waiting)

    @contextlib.contextmanager
    def _driving(self, count: int, delay: float) -> Iterator[list[futures.Future]]:
        workers = [Worker(self._fitter) for _ in range(count)]
        with futures.ThreadPoolExecutor(max(count, 1)) as threads:
            try:
                yield [threads.submit(self._drive, worker, delay) for worker in workers]
            finally:
                self._over.set()
                for worker in workers:
                    worker.close()

    def _drive(self, worker: Worker, delay: float) -> None:
        self._over.wait(delay)
        while self._jobs and not self._over.is_set():
            worker.start()
            if job := self._next():
                result = worker(job)
                if not self._over.is_set():  # a job that Ctrl-C cut short has not failed
                    self._finish(job, result)

    def _wait(self, drivers: list[futures.Future], waiting: Callable[[], object]) -> None:
        while self._unfinished:
            done, running = futures.wait(drivers, timeout=1, return_when=futures.FIRST_COMPLETED)
            for driver in done:
                driver.result()
            drivers = list(running)
            waiting()

    def _next(self) -> Job | None:
        try:
            return self._jobs.popleft()
        except IndexError:
            return None

    def _finish(self, job: Job, result: Predictions | Failure) -> None:
        self._finished(job, result)
        self._unfinished.remove(job)


@contextlib.contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


def _affordable(networks: bool) -> int:
    cores = joblib.cpu_count()
    if networks and hasattr(os, "sysconf"):
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return max(1, min(cores, memory // _NETWORK_BYTES))
    return cores


def _has_gpu() -> bool:
    """Asks the driver, which heeds CUDA_VISIBLE_DEVICES, because asking TensorFlow takes seconds."""
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    devices = ctypes.c_int()
    return cuda.cuInit(0) == 0 and cuda.cuDeviceGetCount(ctypes.byref(devices)) == 0 and devices.value > 0
