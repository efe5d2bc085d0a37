"""The checks that every measure makes of its arguments."""

import numpy as np
from numpy.typing import ArrayLike

from corrsurv_tf.errors import InputError, examples


def as_outcomes(time: ArrayLike, event: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """float64 times and bool events, both [patients]."""
    time = per_patient("time", time, np.size(time))
    event = per_patient("event", event, len(time))
    if ((event != 0) & (event != 1)).any():
        raise InputError(
            f"event must be 1 for an event and 0 otherwise, and has {examples(np.unique(event))}."
        )
    return time, event == 1


def per_patient(name: str, values: ArrayLike, patients: int) -> np.ndarray:
    """float64 [patients], from that shape or a single column."""
    values = np.asarray(values, np.float64)
    if values.shape not in ((patients,), (patients, 1)):
        raise InputError(f"{name} must hold one number for each of {patients} patients, not {values.shape}.")
    if np.isnan(values).any():
        raise InputError(f"{name} is NaN for {np.isnan(values).sum()} patients. Leave them out first.")
    return values.reshape(patients)
