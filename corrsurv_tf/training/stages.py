"""The Python half of the training loop: it validates, stops, logs and checkpoints between traced calls."""

import dataclasses
import time
from pathlib import Path
from typing import Any

import numpy as np

from corrsurv_tf.errors import InputError
from corrsurv_tf.progress import progress
from corrsurv_tf.training.board import Board
from corrsurv_tf.training.checkpoints import Checkpoint, load_checkpoint
from corrsurv_tf.training.pipeline import Inputs, Plan
from corrsurv_tf.training.trainer import Trainer, Update
from corrsurv_tf.training.validation import validate

PATCH_BATCH = 32
WHOLE_BATCH_EPOCHS, MINI_BATCH_EPOCHS = 300, 40
_STEPS_PER_VALIDATION = 5
_LEAST_GAIN = 2e-3
_SECONDS_PER_CHECKPOINT = 3.0


@dataclasses.dataclass(frozen=True, eq=False)
class Stage:
    update: Update
    weights: np.ndarray
    """[patients, members]: whom each member trains on."""
    validation: np.ndarray
    """[patients, members]: who decides when each member stops."""

    @classmethod
    def of(cls, update: Update, patients: np.ndarray, held_out: np.ndarray) -> "Stage":
        """Splits `patients` [patients] between training and validation by `held_out` [patients, members]."""
        return cls(update, patients[:, None] & ~held_out, patients[:, None] & held_out)


def run_stage(
    trainer: Trainer, stage: Stage, inputs: Inputs, tensorboard: Path | None, checkpoints: Path | None
) -> dict[str, Any]:
    """Trains until no member improves, leaves each at its best weights, and returns the stage's curves."""
    name = stage.update.loss
    path = checkpoints and checkpoints / f"{name}.npz"
    state = load_checkpoint(path)
    if state is None or state.current:
        state = _train(trainer, stage, inputs, state, tensorboard, path)
    _assign(trainer.variables, state.best)
    best_epochs = np.array(state.history["epoch"])[np.argmin(state.history["member_losses"], axis=0)]
    curves = {key: values for key, values in state.history.items() if key != "member_losses"}
    return {"name": name, **curves, "best_epoch": int(np.median(best_epochs))}


def training_plan(trainer: Trainer, stage: Stage, inputs: Inputs) -> Plan:
    settings = trainer.study.training
    batch = settings.batch or (PATCH_BATCH if inputs.bags else "all")
    return Plan(
        stage.weights,
        batch=None if batch == "all" else batch,
        draws={name: settings.patches or source.draw for name, source in inputs.bags.items()},
        seed=trainer.study.seed,
        training=True,
        backward=stage.update.trains_encoders,
    )


def _train(
    trainer: Trainer,
    stage: Stage,
    inputs: Inputs,
    state: Checkpoint | None,
    tensorboard: Path | None,
    path: Path | None,
) -> Checkpoint:
    settings, update = trainer.study.training, stage.update
    plan = training_plan(trainer, stage, inputs)
    steps = plan.steps_per_epoch
    epochs = settings.epochs or (WHOLE_BATCH_EPOCHS if steps == 1 else MINI_BATCH_EPOCHS)
    everything = trainer.variables + trainer.adam.variables
    if state is None:
        _assign(trainer.adam.variables, [np.zeros(each.shape) for each in trainer.adam.variables])
        state = Checkpoint({"epoch": []}, _read(trainer.variables), [])
    else:
        _assign(everything, state.current)
    epoch = max(state.history["epoch"], default=0)
    feeds = trainer.feeds(inputs, plan, epoch * steps)
    held_out = trainer.feeds(inputs, Plan(stage.validation, draws=plan.draws, seed=plan.seed))
    resolved: dict[str, object] = {
        "epochs": epochs,
        "batch": plan.batch or "all",
        "learning_rate": update.rate,
    }
    board = tensorboard and Board(tensorboard, update.loss, trainer.study, resolved)
    saved = time.monotonic()
    with progress(None, f"Training on {update.loss}", total=epochs, unit="epoch") as bar:
        bar.update(epoch)
        while epoch < epochs and not _stalled(state.history, settings.patience):
            more = min(-(-_STEPS_PER_VALIDATION // steps), epochs - epoch)
            loss = trainer.train(update, feeds, epoch * steps, more * steps)
            epoch += more
            seen = validate(trainer, update.loss, trainer.forward(held_out))
            _record(state, trainer, {"epoch": epoch, "loss": loss, **seen})
            due = time.monotonic() - saved > _SECONDS_PER_CHECKPOINT
            if board:
                board.show(state.history, flush=due)
            if path and due:
                dataclasses.replace(state, current=_read(everything)).save(path)
                saved = time.monotonic()
            bar.update(more)
        bar.total = epoch
    finished = dataclasses.replace(state, current=[])
    if board:
        board.show(state.history, flush=True)
    if path:
        finished.save(path)
    return finished


def _record(state: Checkpoint, trainer: Trainer, row: dict[str, Any]) -> None:
    """Adds a validation to the history, and keeps the weights of the members that improved."""
    if not np.isfinite([row["loss"], row["validation_loss"]]).all():
        raise InputError(f"Training diverged at epoch {row['epoch']}. Lower training.learning_rate.")
    improved = np.less(row["member_losses"], np.min(state.history.get("member_losses", [np.inf]), axis=0))
    for name, value in row.items():
        state.history.setdefault(name, []).append(value)
    if improved.any():
        pairs = zip(_read(trainer.variables), state.best, strict=True)
        state.best = [np.where(improved[:, None], now, best) for now, best in pairs]


def _stalled(history: dict[str, list], patience: int) -> bool:
    losses = history.get("member_losses", [])
    if len(losses) <= patience:
        return False
    return bool(np.all(np.min(losses[:-patience], axis=0) - np.min(losses, axis=0) < _LEAST_GAIN))


def _read(variables: list) -> list[np.ndarray]:
    return [variable.numpy() for variable in variables]


def _assign(variables: list, values: list[np.ndarray]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value.astype(np.float32))
