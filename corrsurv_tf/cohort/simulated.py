"""A simulated cohort, written as the files that a user would bring."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import yaml

from corrsurv_tf import outputs

STUDY_FILE = "study.yaml"
MARKERS = 5
"""The first proteins follow the hidden cause of risk. The others are noise."""
_EOSIN, _HAEMATOXYLIN = np.array([232, 160, 195]), np.array([88, 48, 140])


def write_simulated_study(
    folder: Path, patients: int = 300, patches: int = 3, size: int = 64, proteins: int = 40, seed: int = 0
) -> Path:
    """Writes patches, proteins and outcomes that share a hidden cause of risk, and returns the study file.

    The cause makes nuclei larger and fewer. Their total area stays the same, so colour does not give it away.
    """
    random = np.random.default_rng(seed)
    index = pd.Index([f"SIM-{number:04d}" for number in range(1, patients + 1)], name="patient_id")
    cause, age = random.normal(size=patients), random.normal(62, 10, patients).round()
    death = 1000 * random.exponential(np.exp(-1.2 * cause - 0.03 * (age - 62))) ** 0.8
    last_contact = random.uniform(200, 3500, patients)
    time, event = np.ceil(np.minimum(death, last_contact)).astype(int), (death <= last_contact).astype(int)
    clinical = pd.DataFrame({"time": time, "event": event, "age": age}, index)
    outputs.write_csv(folder / "clinical.csv", clinical.reset_index())

    levels = random.normal(size=(patients, proteins))
    levels[:, :MARKERS] += 0.7 * cause[:, None]
    names = [f"protein_{number}" for number in range(1, proteins + 1)]
    outputs.write_csv(folder / "proteins.csv", pd.DataFrame(levels.round(3), index, names).reset_index())

    rows = []
    (folder / "patches").mkdir(exist_ok=True)
    for patient, grade in zip(index, cause + 0.4 * random.normal(size=patients), strict=True):
        for number in range(patches):
            rows.append({"patient_id": patient, "path": f"patches/{patient}_{number}.jpg"})
            _, encoded = cv2.imencode(".jpg", tissue(grade, size, random)[..., ::-1])
            (folder / rows[-1]["path"]).write_bytes(encoded.tobytes())
    outputs.write_csv(folder / "patches.csv", pd.DataFrame(rows))

    study = {
        "simulated": True,
        "clinical": {
            "path": "clinical.csv",
            "id": "patient_id",
            "time": "time",
            "event": "event",
            "unit": "days",
        },
        "covariates": ["age"],
        "views": {
            "image": {"patches": "patches.csv", "encoder": "cnn"},
            "proteins": {"table": "proteins.csv"},
        },
    }
    outputs.write_text(folder / STUDY_FILE, yaml.safe_dump(study, sort_keys=False))
    return folder / STUDY_FILE


def tissue(grade: float, size: int, random: np.random.Generator) -> np.ndarray:
    """uint8 [size, size, 3]: nuclei whose size grows with `grade`, on a quarter of the patch."""
    field = cv2.GaussianBlur(random.normal(size=(size, size)), (0, 0), 2.0 * np.exp(0.3 * grade))
    nuclei = cv2.GaussianBlur((field > np.quantile(field, 0.75)).astype(float), (0, 0), 0.6)[..., None]
    stain = random.normal(0, 6, 3)
    pixels = nuclei * _HAEMATOXYLIN + (1 - nuclei) * _EOSIN + stain + random.normal(0, 6, (size, size, 1))
    return pixels.clip(0, 255).astype(np.uint8)
