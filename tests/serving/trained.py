"""Tiny studies of every kind of view, and the models that `train` makes of them."""

import dataclasses
import functools
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import yaml
from PIL import Image

from corrsurv_tf import prepare
from corrsurv_tf.cli.main import main
from corrsurv_tf.config.loading import load_study
from corrsurv_tf.serving.batches import tensors
from corrsurv_tf.serving.saved_model import SavedModel
from tests.cohorts import table_cohort

KINDS = {
    "table": ("corrsurv", {"RNA-seq": {"table": "rna.csv"}, "Protein": {"table": "protein.csv"}}),
    "ridge": ("ridge_cox", {"RNA-seq": {"table": "rna.csv"}, "Protein": {"table": "protein.csv"}}),
    "patch": ("deepcorrsurv", {"image": {"patches": "patches.csv"}, "RNA-seq": {"table": "rna.csv"}}),
    "embedding": ("deepcorrsurv", {"slide": {"embeddings": "embeddings"}, "RNA-seq": {"table": "rna.csv"}}),
}
PATIENTS = [f"Case-{7000 + index}" for index in range(48)]


def write_files(folder):
    """Every patient has one to three patches and embeddings. The first five lack the protein view."""
    cohort, random = table_cohort(len(PATIENTS)), np.random.default_rng(1)
    index = pd.Index(PATIENTS, name="patient_id")
    clinical = {
        "time": cohort.time,
        "event": cohort.event.astype(int),
        "age": random.normal(60, 9, len(index)).round(1),
        "arm": random.choice(["surgery", "radiation"], len(index)),
    }
    pd.DataFrame(clinical, index).to_csv(folder / "clinical.csv")
    rna, protein = (pd.DataFrame(view.values, index, view.features) for view in cohort.views.values())
    (rna + 8).add_prefix("gene_").to_csv(folder / "rna.csv")
    protein[5:].add_prefix("protein_").to_csv(folder / "protein.csv")
    (folder / "embeddings").mkdir()
    patches = []
    for row, patient in enumerate(PATIENTS):
        count = row % 3 + 1
        with h5py.File(folder / "embeddings" / f"{patient}.h5", "w") as file:
            file["features"] = random.normal(rna.iloc[row, 0], 1, (count, 12)).astype(np.float32)
        for name in [f"{patient}-{patch}.{'png' if patch else 'jpg'}" for patch in range(count)]:
            pixels = random.normal(random.normal(170, 15, 3), 25, (64, 64, 3))
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / name)
            patches.append((patient, name))
    pd.DataFrame(patches, columns=["patient_id", "path"]).to_csv(folder / "patches.csv", index=False)


@dataclasses.dataclass
class Trained:
    run: Path
    study: Path

    @property
    def folder(self):
        return self.run / "saved_model" / "1"

    @functools.cached_property
    def saved(self):
        return SavedModel(self.folder)

    @functools.cached_property
    def cohort(self):
        return prepare.load_for_model(load_study(self.study, []), self.saved.contract, outcomes=False).cohort

    @functools.cached_property
    def inputs(self):
        return tensors(self.cohort)

    @functools.cached_property
    def expected(self):
        """What model.keras gives for `inputs`."""
        import keras
        import tensorflow as tf

        import corrsurv_tf.layers  # noqa: F401

        model = keras.saving.load_model(self.run / "model.keras")
        outputs = model({name: tf.constant(tensor) for name, tensor in self.inputs.items()})
        return {name: np.asarray(tensor) for name, tensor in outputs.items()}


def train(kind, folder):
    method, views = KINDS[kind]
    study = {
        "clinical": {"path": "clinical.csv", "id": "patient_id", "time": "time", "event": "event"},
        "covariates": ["age", "arm"] if "Protein" in views else [],
        "views": views,
        "horizons": [100, 365],
        "training": {"epochs": 2},
    }
    trained = Trained(folder / f"run-{kind}", folder / f"{kind}.yaml")
    trained.study.write_text(yaml.safe_dump(study, sort_keys=False))
    assert main(["train", f"--config={trained.study}", f"--method={method}", f"--output={trained.run}"]) == 0
    return trained
