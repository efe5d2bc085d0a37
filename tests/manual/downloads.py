"""Made-up patients in the layouts of TCGA's downloads."""

import numpy as np
import pandas as pd

from tests.cohorts import table_cohort
from tests.slides.made import tissue, write_slide

PATIENTS, NEW = 40, 3


def write_downloads(folder):
    """The tutorial's files. The last patient of the workbook has another cancer, and the first no slide."""
    cohort = table_cohort(PATIENTS + 1)
    barcodes = [f"TCGA-{18 + number % 2}-{3400 + number}" for number in range(len(cohort))]
    clinical = pd.DataFrame(
        {
            "bcr_patient_barcode": barcodes,
            "type": ["LUSC"] * PATIENTS + ["LUAD"],
            "age_at_initial_pathologic_diagnosis": np.resize([58, 71, 66, 49, 80], len(cohort)),
            "ajcc_pathologic_tumor_stage": np.resize(
                ["Stage IB", "Stage IIIA", "[Discrepancy]"], len(cohort)
            ),
            "vital_status": np.where(cohort.event, "Dead", "Alive"),
            "OS": cohort.event.astype(int),
            "OS.time": cohort.time,
        },
        range(1, len(cohort) + 1),
    )
    names = [f"X{number}E.BP1.R.V_GBL111314{number}" for number in range(8)]
    proteins = pd.DataFrame(cohort.views["genes"].values[:PATIENTS], columns=names)
    samples = pd.DataFrame({"Sample_ID": [f"{barcode}-01A-21-A24A-20" for barcode in barcodes[:PATIENTS]]})
    samples = samples.assign(Cancer_Type="LUSC", Sample_Type="Primary", SetID=64)
    for number, barcode in enumerate(barcodes[1:PATIENTS]):
        uuid = f"{number:08x}-0000-4000-8000-000000000000"
        write_slide(folder / f"data/lusc/slides/{uuid}/{barcode}-01Z-00-DX1.{uuid}.svs", tissue(256, number))
    clinical.to_excel(folder / "data/TCGA-CDR-SupplementalTableS1.xlsx", sheet_name="TCGA-CDR")
    samples.join(proteins).to_csv(folder / "data/lusc/TCGA-LUSC-L4.csv", index=False)

    new = pd.Index([f"case{number}" for number in range(NEW)], name="patient_id")
    for patient in new:
        write_slide(folder / f"new/slides/{patient}.svs", tissue(256))
    pd.DataFrame({"age": 60, "stage": "II"}, new).to_csv(folder / "new/patients.csv")
    proteins[:NEW].set_axis(new).to_csv(folder / "new/proteins.csv")
