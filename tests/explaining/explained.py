"""Training a model, explaining it, and the checks that every explanation must pass."""

import numpy as np
import pandas as pd

from corrsurv_tf import outputs, prepare
from corrsurv_tf.api.train import fit
from corrsurv_tf.cli.main import main
from corrsurv_tf.config.loading import load_study
from corrsurv_tf.serving.batches import tensors


class Explained:
    """A run folder without its SavedModel, which is slow to write, and what `explain` makes of it."""

    def __init__(self, config, folder, method, *settings):
        self.config, self.run, self.output = config, folder / "run", folder / "explained"
        study = load_study(config, list(settings))
        data, (choice,) = prepare.load(study, [method])
        self.trained = fit(study, data, choice)
        self.contract, self.model = self.trained.contract, self.trained.fitted.keras_model((365.0,))
        outputs.write_text(self.run / "contract.json", self.contract.model_dump_json())
        self.model.save(self.run / "model.keras")
        assert self.explain(self.output) == 0

    def explain(self, output, *flags):
        return main(
            ["explain", f"--model={self.run}", f"--config={self.config}", f"--output={output}", *flags]
        )

    def table(self, name):
        table = pd.read_csv(self.output / f"{name}.csv")
        return table.map(lambda cell: outputs.as_typed(cell) if isinstance(cell, str) else cell)

    def cohort(self):
        return prepare.load_for_model(load_study(self.config, []), self.contract, outcomes=False).cohort

    def risk(self, cohort):
        """From the whole model, as it is served."""
        import tensorflow as tf

        inputs = {name: tf.constant(values) for name, values in tensors(cohort).items()}
        return pd.Series(self.model(inputs)["risk"].numpy(), cohort.patients)

    def check_adding_up(self, patients=None):
        risks = self.table("risks").set_index("patient_id")
        served = self.risk(self.cohort() if patients is None else self.cohort().take(patients)).dropna()
        np.testing.assert_allclose(risks["risk"][served.index], served, atol=1e-4)
        assert (risks.groupby("views_used")["reference_risk"].nunique() == 1).all()
        for name in "attributions", "view_shares":
            totals = self.table(name).groupby("patient_id")["attribution"].sum()
            np.testing.assert_allclose(
                totals[risks.index], risks["risk"] - risks["reference_risk"], atol=1e-4
            )
