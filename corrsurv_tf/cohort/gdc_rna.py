"""A folder of the GDC's per-sample RNA files, with its sample sheet, as a view of log2(TPM + 1)."""

import collections
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from corrsurv_tf.cohort.contract import ViewContract
from corrsurv_tf.cohort.features import report_absent
from corrsurv_tf.cohort.files import read_table
from corrsurv_tf.cohort.identifiers import Matching, sample_kinds
from corrsurv_tf.cohort.matrices import by_patient
from corrsurv_tf.cohort.readings import Reading, group
from corrsurv_tf.cohort.views import TableView
from corrsurv_tf.config.views import ViewSettings
from corrsurv_tf.errors import InputError, examples, suggestion
from corrsurv_tf.progress import progress

_COLUMNS = {"gene_id": pa.string(), "gene_name": pa.string(), "tpm_unstranded": pa.float32()}


def read_rna_folder(
    folder: Path, name: str, settings: ViewSettings, expected: ViewContract | None
) -> Reading:
    sheet = read_table(settings.id_map or _sample_sheet(folder))
    file_names = sheet.column(sheet.require("File Name"))
    sheet = sheet.take([row for row, file in enumerate(file_names) if "star_gene_counts" in file])
    # The sheet repeats an identifier, after a comma, for a file made from several aliquots.
    file_names, cases, samples = (
        [cell.split(",")[0] for cell in sheet.column(sheet.require(column))]
        for column in ("File Name", "Case ID", "Sample ID")
    )
    if not file_names:
        raise InputError(
            f'{sheet.path}: lists no "STAR - Counts" file. Download those, and their sample sheet.'
        )
    on_disk = {path.name.removesuffix(".gz"): path for path in folder.rglob("*star_gene_counts*")}
    if lost := [file for file in file_names if file not in on_disk]:
        raise InputError(
            f"{folder}: lacks {len(lost)} of the sample sheet's files: {examples(lost, 2)}.\n"
            "Finish the download, or remove their rows from the sheet."
        )
    grouping = group(samples, list(Matching(settings.id_pattern).patients(cases)), sample_kinds(sheet))
    first = _read_counts(on_disk[file_names[0]])
    genes = _gene_rows(first)
    features = expected.features if expected else _chosen(folder, genes, settings)
    if expected:
        report_absent(str(folder), name, expected, [gene for gene in features if gene not in genes])
    picked = pa.array([genes.get(gene) for gene in features], pa.int64())
    values = np.full((len(file_names), len(features)), np.nan, np.float32)
    for row in progress([row for rows in grouping.rows for row in rows], "Reading RNA files", unit="file"):
        counts = _read_counts(on_disk[file_names[row]])
        if not counts["gene_id"].equals(first["gene_id"]):
            raise InputError(
                f"{on_disk[file_names[row]]}: has other genes than {file_names[0]}. Download both again."
            )
        values[row] = np.log2(counts["tpm_unstranded"].take(picked).to_numpy() + 1)
    return by_patient(folder, TableView(tuple(features), values), grouping, ["Values are log2(TPM + 1)."])


def _sample_sheet(folder: Path) -> Path:
    sheets = sorted(folder.glob("*sample_sheet*")) or sorted(folder.parent.glob("*sample_sheet*"))
    if len(sheets) != 1:
        raise InputError(
            f"{folder}: a folder of the GDC's RNA files needs one sample sheet in or beside it, "
            f"and there are {len(sheets)}.\n"
            f"Name it in the view: {{table: {folder.name}, id_map: gdc_sample_sheet.tsv}}"
        )
    return sheets[0]


def _read_counts(path: Path) -> pa.Table:
    """These are written by a program and never edited, so they take Arrow's strict and quick reader."""
    try:
        with pa.input_stream(path) as stream:
            comments = int(stream.read(1) == b"#")
        return csv.read_csv(
            path,
            csv.ReadOptions(skip_rows=comments),
            csv.ParseOptions(
                delimiter="\t", invalid_row_handler=lambda row: "skip" if row.text[:2] == "N_" else "error"
            ),
            csv.ConvertOptions(column_types=_COLUMNS, include_columns=list(_COLUMNS)),
        )
    except pa.ArrowException as error:
        raise InputError(
            f"{path}: not a whole file of the GDC's gene counts ({error}). Download it again."
        ) from None


def _gene_rows(counts: pa.Table) -> dict[str, int]:
    """By symbol, with the Ensembl identifier added where a symbol is repeated."""
    rows = [
        (row, gene, symbol or gene)
        for row, (gene, symbol) in enumerate(zip(*counts.select([0, 1]).to_pydict().values(), strict=True))
        if not gene.startswith("N_") and not gene.endswith("_PAR_Y")  # read totals, and empty copies of genes
    ]
    uses = collections.Counter(symbol for _, _, symbol in rows)
    return {symbol if uses[symbol] == 1 else f"{symbol}|{gene}": row for row, gene, symbol in rows}


def _chosen(folder: Path, genes: dict[str, int], settings: ViewSettings) -> Sequence[str]:
    for gene in (*(settings.columns or ()), *settings.drop):
        if gene not in genes:
            raise InputError(f'{folder}: there is no gene "{gene}". {suggestion(gene, genes)}')
    return [gene for gene in settings.columns or genes if gene not in settings.drop]
