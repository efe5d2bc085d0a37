import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrsurv_tf.errors import InputError
from tests.tables import read, values, write

A, B = "TCGA-AA-0001", "TCGA-AA-0002"
EXPORTS = {
    "cBioPortal": f"Hugo_Symbol,Entrez_Gene_Id,{A}-01,{B}-01\nTP53,7157,1,3\nMYC,4609,2,NA",
    "Xena": f"sample,{A}-11,{A}-01,{B}-01\nTP53,9,1,3\nMYC,9,2,",
    "GISTIC by gene": f"Gene Symbol,Locus ID,Cytoband,{A},{B}\nTP53,7157,17p13,1,3\nMYC,4609,8q24,2,NaN",
    "GISTIC's lesions": f"""
        Unique Name,Descriptor,q values,Amplitude Threshold,{A}-03A,{B}-03A,
        TP53,17p,0.02,0: t<0.1,0,0,
        TP53 - CN values,17p,0.02,Actual Copy Change Given,1,3,
        MYC - CN values,8q,0.01,Actual Copy Change Given,2,,""",
    "Firehose": f"Hybridization REF,{A}-01,{B}-01\ngene_id,count,count\nTP53,1,3\nMYC,2,NA",
    "LinkedOmics": f",attrib_name,{A},{B}\n0,TP53,1,3\n1,MYC,2,NA".replace("-", "."),
    "TCPA": f"""
        Sample_ID,Cancer_Type,Sample_Type,SetID,TP53,MYC
        {A}-01A,X,Primary,64,0,NA
        {A}-01B,X,Primary,64,2,2
        {A}-06A,X,Metastatic,64,9,9
        {B}-01A,X,Primary,35,3,NA""",
    "pandas": f",TP53,MYC,note,barcode\n0,1,2,fine,{A}\n1,3,inf,odd,{B}",
}


@pytest.fixture
def view(tmp_path):
    def reading(text, **settings):
        return read(views={"v": {"table": write(tmp_path / "v.csv", text), **settings}})

    return reading


@pytest.mark.parametrize("source", EXPORTS)
def test_metadata_never_becomes_a_feature(view, source):
    assert values(view(EXPORTS[source])) == {A: {"TP53": 1, "MYC": 2}, B: {"TP53": 3}}


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("cbioportal_brca_data_rppa.txt", (876, 198)),
        ("cbioportal_msk_data_cna.txt", (240, 517)),
        ("gistic_laml_all_lesions.conf_99.txt", (191, 16)),
        ("linkedomics_gbmlgg_miRNA.csv", (512, 791)),
        ("tcpa_TCGA-BRCA-L4.csv", (874, 224)),
    ],
)
def test_real_exports(shared, name, shape):
    assert read(views={"v": shared / "files/molecular" / name}).cohort.views["v"].values.shape == shape


@given(st.integers(2, 6), st.integers(1, 6), st.sampled_from(["{}", "00{}", "case {}"]), st.booleans())
def test_either_way_round_gives_the_same_view(tmp_path_factory, patients, features, form, turned):
    folder = tmp_path_factory.mktemp("either")
    names = [form.format(i + 1) for i in range(patients)]
    numbers = np.random.default_rng(0).normal(size=(patients, features)).astype(np.float32)
    frame = pd.DataFrame(numbers, names, [f"g{j}" for j in range(features)])
    (frame.T if turned else frame).to_csv(folder / "v.csv")
    clinical = write(folder / "c.csv", "id,time,event\n" + "".join(f"{name},5,1\n" for name in names))
    data = read(clinical=clinical, views={"v": folder / "v.csv"})
    assert list(data.cohort.patients) == names
    np.testing.assert_array_equal(data.cohort.views["v"].values, numbers)


@pytest.mark.parametrize("text", [",1,2,3,4\n2,7,0,0,0\n9,8,0,0,0", ",Nr,1\n1,2,7\n2,9,8"])
def test_numbered_patients_are_not_confused_with_numbered_rows_or_features(tmp_path, text):
    clinical = write(tmp_path / "c.csv", "Nr,time,event\n1,5,1\n2,5,1\n3,5,1\n9,5,1")
    data = read(clinical={"path": clinical, "id": "Nr"}, views={"v": write(tmp_path / "v.csv", text)})
    assert {patient: row["1"] for patient, row in values(data).items()} == {"2": 7, "9": 8}


def test_the_gene_efs_is_no_outcome_but_a_censorship_column_is(view):
    assert values(view("patient_id,EFS\np,1")) == {"p": {"EFS": 1}}
    with pytest.raises(InputError, match=r'drop: \["survival_months", "censorship"\]'):
        view("case_id,survival_months,censorship,EFS\np,3,1,1")


def test_the_user_can_say_which_way_round(view):
    assert values(view("name,x,y\na,1,2", patients="columns")) == {"x": {"a": 1}, "y": {"a": 2}}


def test_blank_and_repeated_gene_symbols(view):
    data = view(f"Hugo_Symbol,Entrez_Gene_Id,{A}\nMYC,1,5\n,77,6\nMYC,2,7")
    assert values(data) == {A: {"MYC": 5, "77": 6, "MYC (2)": 7}}


def test_columns_drop_and_blanks(view):
    text = "patient_id,a,B,c\np,1,<0.1,3\nq,-999,5,6"
    assert values(view(text, columns=["b", "a"], blanks=["<0.1", -999])) == {"p": {"a": 1}, "q": {"B": 5}}
    assert values(view(text, drop=["a", "B"])) == {"p": {"c": 3}, "q": {"c": 6}}
    with pytest.raises(InputError, match=r'line 2, column "B": "<0\.1" is not a number'):
        view(text)


def test_words_are_levels_but_a_stage_is_a_number(view):
    text = """
        patient_id,ajcc,grade,er,site,x
        a,Stage IIIA,II,+,02,1
        b,IVb,ii,-,10,1
        c,1,III,NA,02,1
        d,Stage X,I,+,,1"""
    data = view(text, categorical=["ajcc", "grade", "er", "site"])
    table = data.cohort.views["v"]
    assert table.stages == ("ajcc",)
    assert table.levels == {"grade": ("I", "II", "III"), "er": ("+", "-"), "site": ("10", "02")}
    expected = [[3, 1, 0, 1], [4, 1, 1, 0], [1, 2, np.nan, 1], [np.nan, 0, 0, np.nan]]
    np.testing.assert_array_equal(table.values[:, :4], expected)
    assert any("ordered number 1 to 4" in note and "Stage X" in note for note in data.notes)


def test_replicates_that_differ_in_a_category_leave_it_blank(view):
    assert values(view("patient_id,k,x\na,u,1\na,w,3\nb,w,5", categorical="k"))["a"] == {"x": 2}


def test_cbioportals_sample_file_is_found_and_its_primary_is_used(tmp_path):
    write(
        tmp_path / "data_clinical_sample.txt",
        "PATIENT_ID,SAMPLE_ID,SAMPLE_TYPE\nP,s1,Metastasis\nP,s2,Primary",
    )
    table = write(tmp_path / "data_cna.txt", "Hugo_Symbol,s1,s2\nMYC,1,2")
    assert values(read(views={"v": table})) == {"P": {"MYC": 2}}


def test_a_table_with_no_header_does_not_lose_its_first_patient(view):
    with pytest.raises(InputError, match="Add a header"):
        view(f"{A},0.5,0.7\n{B},0.1,0.2")


def test_a_list_of_mutations_is_not_averaged(view):
    with pytest.raises(InputError, match="list of mutations"):
        view(f"Hugo_Symbol,Start_Position,Variant_Classification,Tumor_Sample_Barcode\nMYC,5,Silent,{A}")


@pytest.mark.parametrize(
    ("columns", "tumour", "normal"),
    [
        ("Sample Type", "Primary Tumor", "Solid Tissue Normal"),
        ("Tissue Type,Tumor Descriptor", "Tumor,Primary", "Normal,Not Applicable"),
    ],
)
def test_a_folder_of_the_gdcs_rna_files(tmp_path, columns, tumour, normal):
    sheet = [f"File ID,File Name,Case ID,Sample ID,{columns}"]
    for index, (case, kind, tpm) in enumerate([("C3L-1", tumour, 3), ("C3L-1", normal, 99), (B, tumour, 7)]):
        name = f"{index}.rna_seq.augmented_star_gene_counts.tsv"
        sheet.append(
            f"u{index},{name},{case},{case}-01,{kind}"
            if case == B
            else f"u{index},{name},{case},s{index},{kind}"
        )
        counts = f"""
            # gene-model: GENCODE v36
            gene_id,gene_name,gene_type,unstranded,tpm_unstranded
            N_unmapped,,,500,
            ENSG1.1,MYC,protein_coding,10,{tpm}
            ENSG1.1_PAR_Y,MYC,protein_coding,0,0
            ENSG2.1,Y_RNA,misc_RNA,0,0
            ENSG3.1,Y_RNA,misc_RNA,1,1\n"""
        path = write(tmp_path / "rna" / f"u{index}" / name, counts, "\t")
    path.with_name(f"{name}.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()
    write(tmp_path / "gdc_sample_sheet.2025-01-01.tsv", "\n".join(sheet), "\t")
    rest = {"Y_RNA|ENSG2.1": 0, "Y_RNA|ENSG3.1": 1}
    assert values(read(views={"v": tmp_path / "rna"})) == {"C3L-1": {"MYC": 2, **rest}, B: {"MYC": 3, **rest}}
    path.with_name(f"{name}.gz").unlink()
    with pytest.raises(InputError, match="lacks 1 of the sample sheet's files"):
        read(views={"v": tmp_path / "rna"})


@pytest.mark.parametrize(
    "text",
    [
        "id,g1,g2,g3\nann,1,2,3\nbob,4,5,6\ncy,7,8,9",
        "sample_id,m1,m2,m3\nann,1,2,3\nbob,4,5,6\ncy,7,8,9",
        "sample,ann,bob,cy\ng1,1,4,7\ng2,2,5,8\ng3,3,6,9",
    ],
)
def test_a_table_alone_is_not_turned_for_its_numbered_features(tmp_path, text):
    assert list(values(read(views={"v": write(tmp_path / "v.csv", text)}))["ann"].values()) == [1, 2, 3]


def test_numbered_genes_are_not_numbered_patients(tmp_path):
    clinical = write(tmp_path / "c.csv", "id,time,event\n1,5,1\n2,6,0")
    data = read(clinical=clinical, views={"v": write(tmp_path / "v.csv", "gene_id,1,2\n1,3,4\n2,5,6")})
    assert values(data)["1"] == {"1": 3, "2": 5}
