"""What is watched on the validation patients, beside the loss."""

import numpy as np
import tensorflow as tf
from scipy import special

from corrsurv_tf.metrics import concordance_index
from corrsurv_tf.training.trainer import Loss, Trainer


def validate(trainer: Trainer, loss: Loss, outputs: dict[str, tf.Tensor]) -> dict[str, object]:
    """One row of a stage's history, from the result of `Trainer.forward`."""
    losses = trainer.losses(loss, outputs)
    seen = {"member_losses": losses.tolist(), "validation_loss": float(losses.mean())}
    if trainer.network.architecture.pairs:
        correlation = -(losses if loss == "correlation" else trainer.losses("correlation", outputs))
        seen["validation_correlation"] = float(correlation.mean())
    arrays = {name: tensor.numpy() for name, tensor in outputs.items()}
    held_out = arrays["weights"] > 0
    if loss == "correlation":
        embedding = arrays["pooled"][held_out[:, 0] & arrays["present"].all(axis=1), :, 0]
        return seen | {
            "effective_rank": float(np.mean([effective_rank(each) for each in embedding.swapaxes(0, 1)]))
        }
    risk = arrays["scores"][..., 0]
    scores = [
        concordance_index(arrays["time"][rows], arrays["event"][rows] > 0, risk[rows, member])
        for member, rows in enumerate(held_out.T)
        if rows.any() and np.isfinite(risk).all()
    ]
    defined = [score for score in scores if not np.isnan(score)]
    return seen | {"validation_c_index": float(np.mean(defined)) if defined else None}


def effective_rank(embedding: np.ndarray) -> float:
    """How many distinct signals [patients, units] holds: 1 where all copy one (Roy and Vetterli 2007)."""
    if len(embedding) < 2 or not np.isfinite(embedding).all():
        return 0.0
    values = np.linalg.svd(embedding - embedding.mean(axis=0), compute_uv=False)
    return float(np.exp(special.entr(values / values.sum()).sum())) if values.any() else 0.0
