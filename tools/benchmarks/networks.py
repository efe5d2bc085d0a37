"""Training, beside the same networks, batches and epochs in pycox and in PyTorch."""

import tempfile
from collections.abc import Iterator

import numpy as np

from tools.benchmarks._studies import Stepper, study_file
from tools.benchmarks.harness import (
    Row,
    median_seconds,
    process,
    shared_data,
    torch_command,
    torch_peer,
    verb,
)

EPOCHS = 300


def run() -> Iterator[Row]:
    for patients in (100, 400, 1_000, 10_000):
        study = study_file(patients)
        ours = median_seconds(Stepper(study, "fcn_surv").epochs(20)) / 20
        theirs = torch_peer("table_epoch", study.parent)
        yield Row(f"an epoch on {patients:,} patients by 174 features", ours, "pycox", theirs)
    yield _crossval()
    for size, patches in ((256, 64), (1024, 4)):
        theirs = torch_peer("cnn_step", size, patches)
        yield Row(
            f"a CNN step on {patches} patches of {size} pixels", _cnn_step(size, patches), "PyTorch", theirs
        )
    yield from (_pixel_epoch(batch) for batch in (2, 8))


def _pixel_epoch(batch: int) -> Row:
    """A chunk is eight patches. PyTorch holds a whole batch at once, however large."""
    study = study_file(32, 4, 1024)
    ours = median_seconds(Stepper(study, "deepcorrsurv", f"training.batch={batch}").epochs(), 3)
    theirs = torch_peer("pixel_epoch", study.parent, batch)
    work = f"an epoch of the paper's model on 128 JPEGs of 1024 pixels, {4 * batch} a step"
    note = "in one chunk" if batch == 2 else f"in {batch // 2} chunks"
    return Row(work, ours, "PyTorch with a DataLoader", theirs, note=note)


def _crossval() -> Row:
    task = shared_data() / "tasks" / "kirc_rppa.yaml"
    settings = (f"training.epochs={EPOCHS}", f"training.patience={EPOCHS}", "evaluation.report=false")
    with tempfile.TemporaryDirectory() as output:
        flags = (f"--config={task}", "--methods=fcn_surv", f"--output={output}")
        ours, peak = verb("crossval", *flags, *(f"--set={each}" for each in settings))
    files = ("cohorts/kirc/clinical.csv", "cohorts/kirc/rppa.csv", "tasks/folds/kirc_rppa.csv")
    theirs, _ = process(*torch_command("crossval", EPOCHS, *(shared_data() / file for file in files)))
    return Row(f"crossval of fcn_surv, 15 folds of {EPOCHS} epochs", ours, "a pycox script", theirs, peak)


def _cnn_step(size: int, patches: int) -> float:
    """From decoded pixels, which stay the same, to updated weights."""
    stepper = Stepper(
        study_file(patches, 1, size), "cnn_surv", "training.batch=all", f"training.chunk={patches}"
    )
    import tensorflow as tf

    pixels = tf.data.Dataset.from_tensors(np.array(next(stepper.feeds.chunks["image"])))
    stepper.feeds.chunks["image"] = iter(pixels.repeat())
    return median_seconds(stepper.epochs(), 9)
