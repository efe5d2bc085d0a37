"""MTLSA's objective in a general convex solver, on the patients that classical.R simulates.

uv run --no-project --with cvxpy tools/reference/mtlsa.py > tests/methods/mtlsa.json
"""

import json
from pathlib import Path

import cvxpy as cp
import numpy as np

ENDS = np.array([5, 10, 15, 25])
PENALTIES = (0.15, 0.03)
COVARIATES = 2
RIDGE, FAINT_RIDGE = 0.01, 0.1


def solve(x: np.ndarray, time: np.ndarray, event: np.ndarray, penalty: float) -> list[list[float]]:
    dead = event[:, None] & (time[:, None] <= ENDS)
    known = event[:, None] | (time[:, None] >= ENDS)
    intercepts, weights = cp.Variable((1, len(ENDS))), cp.Variable((x.shape[1], len(ENDS)))
    fitted = np.ones((len(x), 1)) @ intercepts + x @ weights
    objective = (
        cp.sum_squares(cp.multiply(known, 1 - dead - fitted)) / (2 * len(x))
        + penalty * cp.sum(cp.norm(weights[COVARIATES:], axis=1))
        + RIDGE / 2 * cp.sum_squares(weights[COVARIATES:])
        + FAINT_RIDGE / 2 * cp.sum_squares(weights[:COVARIATES]) / len(x)
    )
    cp.Problem(cp.Minimize(objective), [fitted >= 0, fitted[:, :-1] >= fitted[:, 1:]]).solve(cp.CLARABEL)
    return fitted.value.round(5).tolist()


if __name__ == "__main__":
    wide = json.loads((Path(__file__).parents[2] / "tests/methods/classical.json").read_text())["wide"]
    patients = [np.array(wide[key]) for key in ("x", "time", "event")]
    settings = {
        "cvxpy": cp.__version__,
        "ends": ENDS.tolist(),
        "penalties": PENALTIES,
        "covariates": COVARIATES,
    }
    print(json.dumps({**settings, "fitted": [solve(*patients, penalty) for penalty in PENALTIES]}))
