"""Runs the named experiments, or all. Finished folds are kept under .peers/, so a rerun resumes."""

import sys

from corrsurv_tf.progress import log
from corrsurv_tf.runtime import start_tensorflow


def main(names: list[str]) -> None:
    start_tensorflow()
    from tools.accuracy import ablation, expression, simulations, tasks

    experiments = tasks.EXPERIMENTS | ablation.EXPERIMENTS
    experiments |= {"expression": expression.run, "simulations": simulations.run}
    if not set(names) <= set(experiments):
        sys.exit(f"Usage: tools/run accuracy [NAME ...], where the names are: {' '.join(experiments)}")
    log.setLevel("ERROR")
    for name in names or experiments:
        for line in experiments[name]():
            print(line, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
