"""The conventions of known exports, as data. Column names are spelled as `cells.key` gives them."""

import dataclasses

PATIENT_COLUMNS = (
    *("patient_id", "bcr_patient_barcode", "case_submitter_id", "submitter_id", "patient", "patientid"),
    *("patient_identifier", "case_id", "case", "subject_id", "subject", "usubjid", "x_patient"),
    *("participant_id", "patient_no", "patient_number", "pat_id", "record_id", "mrn"),
)
SAMPLE_COLUMNS = (
    *("sample_id", "sample", "sampleid", "sample_identifier", "sample_name", "bcr_sample_barcode"),
    *("submitter_id_samples", "slide_id", "slide", "filename", "file_name", "barcode", "id"),
)
ID_COLUMNS = PATIENT_COLUMNS + SAMPLE_COLUMNS
"""The surest first."""
KIND_COLUMNS = ("sample_type", "tissue_type", "tumor_descriptor", "specimen_type", "tumor_normal")
"""They say whether a sample is of the primary tumour, a metastasis or normal tissue."""

FEATURE_COLUMNS = (
    *(
        "composite_element_ref",
        "entity_stable_id",
        "hugo_symbol",
        "gene_symbol",
        "unique_name",
        "attrib_name",
    ),
    *(
        "chromosome_arm",
        "hybridization_ref",
        "ensembl_id",
        "gene_id",
        "gene",
        "gene_name",
        "symbol",
        "id_ref",
    ),
    *(
        "probe",
        "probe_id",
        "mirna_id",
        "peptide_target",
        "protein",
        "feature",
        "geneset_id",
        "entrez_gene_id",
    ),
)
"""They name the features of a table whose patients are columns."""
FEATURE_METADATA = (
    *("name", "description", "descriptor", "cytoband", "locus_id", "chromosome", "chr", "start", "end"),
    *("strand", "length", "gene_type", "genomic_coordinate", "transcript_id", "url", "wide_peak_limits"),
    *("peak_limits", "region_limits", "q_values", "broad_or_focal", "amplitude_threshold"),
    "residual_q_values_after_removing_segments_shared_with_higher_peaks",
)
SAMPLE_METADATA = (
    *ID_COLUMNS,
    *KIND_COLUMNS,
    *("cancer_type", "setid", "set_id", "uuid", "study_id", "oncotree_code", "sample_type_id"),
    *("batch", "batch_id", "batch_number", "plate", "plate_id", "train", "fold", "split", "index", "level_0"),
    *("site", "tissue_source_site", "tss"),
)
LONG_FORMATS = {
    "variant_classification": "mutations",
    "seg_mean": "copy-number segments",
    "segment_mean": "copy-number segments",
}
"""Columns that mark a list with many rows per sample, which must not be averaged as if it were a matrix."""
TOTALS = ("total", "totals", "grand_total")
SUMMARY_ROWS = (*TOTALS, "sum", "mean", "average", "median")

GDC_ENTITIES = ("cases", "demographic", "diagnoses", "project", "follow_ups")
"""The GDC puts these before a column's name, and Xena after it."""
COVARIATE_COLUMNS = {
    "age": (
        *("age_at_index", "age_at_initial_pathologic_diagnosis", "diagnosis_age", "years_to_birth"),
        "age_at_diagnosis",  # last, because the GDC gives it in days
    ),
    "sex": ("gender", "sex_at_birth"),
    "stage": (
        *("ajcc_pathologic_tumor_stage", "ajcc_pathologic_stage", "pathologic_stage", "tumor_stage"),
        *("neoplasm_disease_stage_american_joint_committee_on_cancer_code", "figo_stage", "clinical_stage"),
    ),
    "project": ("project_id", "cancer_type_abbreviation", "cancer_type_acronym", "oncotree_code"),
}
"""What exports call the usual covariates, so that `covariates: [age, stage]` works on any of them."""

ENDPOINTS = {
    "os": "overall survival",
    "pfs": "progression-free survival",
    "pfi": "progression-free interval",
    "dss": "disease-specific survival",
    "dfs": "disease-free survival",
    "dfi": "disease-free interval",
    "rfs": "relapse-free survival",
    "efs": "event-free survival",
}
"""In the order of preference."""
DAYS = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}


@dataclasses.dataclass(frozen=True)
class Convention:
    """The columns of one endpoint. Of several `time` columns, the first that is filled in counts."""

    time: tuple[str, ...]
    event: str | None
    endpoint: str | None = "os"
    start: str | None = None
    """Where the times are dates, the column of the first date."""

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for name in (*self.time, self.event, self.start) if name)


def _each_endpoint(time: str, event: str) -> list[Convention]:
    return [Convention((time.format(code),), event.format(code), code) for code in ENDPOINTS]


CONVENTIONS = (
    # cBioPortal: a study's files, then the table that its web page gives
    *_each_endpoint("{}_months", "{}_status"),
    Convention(("overall_survival_months",), "overall_survival_status"),
    Convention(("progress_free_survival_months",), "progression_free_status", "pfs"),
    Convention(("months_of_disease_specific_survival",), "disease_specific_survival_status", "dss"),
    Convention(("disease_free_months",), "disease_free_status", "dfs"),
    Convention(("relapse_free_status_months",), "relapse_free_status", "rfs"),
    # The TCGA Clinical Data Resource and UCSC Xena, then Xena's older names
    *_each_endpoint("{}_time", "{}"),
    *_each_endpoint("{}", "{}_ind"),
    *_each_endpoint("x_{}", "x_{}_ind"),
    # LinkedOmics, for TCGA and for CPTAC
    Convention(("overall_survival",), "status"),
    *_each_endpoint("{}_days", "{}_event"),
    # MCAT, PORPOISE, SurvPath and their successors
    Convention(("survival_months",), "censorship"),
    *_each_endpoint("survival_months_{}", "censorship_{}"),
    *_each_endpoint("{}_survival_days", "{}_censorship"),
    # The GDC, then BCR Biotab's two spellings
    Convention(("days_to_death", "days_to_last_follow_up"), "vital_status"),
    Convention(("death_days_to", "last_contact_days_to"), "vital_status"),
    Convention(("days_to_death", "days_to_last_followup"), "vital_status"),
    # The Chinese Glioma Genome Atlas
    Convention(("os",), "censor_alive_0_dead_1"),
    # Plain names
    *_each_endpoint("{}_days", "{}_status"),
    *_each_endpoint("{}_months", "{}_event"),
    *_each_endpoint("{}_time", "{}_status"),
    *_each_endpoint("{}_time", "{}_event"),
    *_each_endpoint("{}_months", "{}"),
    *_each_endpoint("{}_days", "{}"),
    *_each_endpoint("{}", "{}_status"),
    *_each_endpoint("{}", "{}_event"),
    *(Convention((time,), "vital_status") for time in ("os_months", "os_days", "os_time")),
    Convention(("futime",), "fustat", None),
    *(
        Convention((time,), event, None)
        for time in ("time", "time_to_event", "survival_time", "survival_days", "survival_months", "duration")
        for event in ("event", "censored", "censorship", "status", "vital_status")
    ),
)
VISIT_COLUMN = "bcr_followup_barcode"
"""It marks Biotab's follow-up table, whose rows are visits."""
TCGA_DAYS = ("overall_survival", *(form.format(code) for code in ENDPOINTS for form in ("{}", "{}_time")))
"""Time columns that name no unit, and are days in TCGA's exports."""
OUTCOME_COLUMNS = frozenset(
    {name for convention in CONVENTIONS if convention.endpoint for name in convention.columns}
    - {"status", "efs"}
    | {"censored", "survival_time", "survival_days", "time_to_event", "year_of_death", "futime", "fustat"}
    | {"days_to_last_known_alive", "days_to_recurrence", "days_to_new_tumor_event_after_initial_treatment"}
)
"""They are an outcome in any table. EFS is also a gene."""
