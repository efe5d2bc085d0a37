import datetime
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corrsurv_tf.cohort.dates import day_numbers
from corrsurv_tf.cohort.summary import summary
from corrsurv_tf.errors import InputError
from tests.tables import outcomes, read, reasons, write

A, B = "TCGA-AA-0001", "TCGA-AA-0002"
EXPORTS = {
    "cBioPortal": f"""
        #Other,Patient,Status,Months,Status,Months
        #1,1,1,1,1,1
        OTHER_PATIENT_ID,PATIENT_ID,DFS_STATUS,DFS_MONTHS,OS_STATUS,OS_MONTHS
        u1,{A},0:DiseaseFree,1,1:DECEASED,10
        u2,{B},1:Recurred/Progressed,2,0:LIVING,20""",
    "cBioPortal's page": f"""
        Study ID,Patient ID,Sample ID,Overall Survival (Months),Overall Survival Status
        s,{A},{A}-01,10,DECEASED
        s,{A},{A}-06,10,DECEASED
        s,{B},{B}-01,20,LIVING""",
    "GDC, old": f"""
        case_id,case_submitter_id,days_to_death,vital_status,days_to_last_follow_up
        u1,{A},10,Dead,4
        u1,{A},10,Dead,4
        u2,{B},--,Alive,20""",
    "GDC, new": f"""
        cases.case_id,cases.submitter_id,demographic.days_to_death,demographic.vital_status,diagnoses.days_to_last_follow_up
        u1,{A},10,Dead,'--
        u2,{B},'--,Alive,'--
        u2,{B},'--,Alive,20""",
    "BCR Biotab": f"""
        bcr_patient_uuid,bcr_patient_barcode,vital_status,last_contact_days_to,death_days_to
        bcr_patient_uuid,bcr_patient_barcode,vital_status,days_to_last_followup,days_to_death
        CDE_ID:,CDE_ID:2003301,CDE_ID:5,CDE_ID:3008273,CDE_ID:3165475
        u1,{A},Dead,[Not Available],10
        u2,{B},Alive,20,[Not Applicable]""",
    "Biotab's visits": f"""
        bcr_patient_barcode,bcr_followup_barcode,vital_status,last_contact_days_to,death_days_to
        {A},{A}-F1,Alive,4,[Not Applicable]
        {A},{A}-F2,Dead,[Not Available],10
        {B},{B}-F3,Alive,8,[Not Applicable]
        {B},{B}-F4,Alive,20,[Not Applicable]""",
    "Xena": f"sample,OS,_PATIENT,OS.time\n{A}-01A,1,{A},10\n{B}-11A,0,{B},20",
    "Xena, old": f"sample,_OS_IND,_OS\n{A}-01,1,10\n{B}-01,0,20",
    "Xena's copy of the GDC": f"""
        sample,id,vital_status.demographic,days_to_death.demographic,days_to_last_follow_up.diagnoses
        {A}-01A,u1,Dead,10.0,
        {B}-01A,u2,Alive,,20.0""",
    "LinkedOmics": f"attrib_name,{A},{B}\ngender,male,NA\noverall_survival,10,20\nstatus,1,0",
    "CGGA": f"CGGA_ID,OS,Censor (alive=0; dead=1)\n{A},10,1\n{B},20,0",
    "MCAT": f",case_id,slide_id,survival_months,censorship\n0,{A},a.svs,10,0.0\n1,{B},b.svs,20,1.0",
}


@pytest.fixture
def clinical(tmp_path):
    def reading(text, **settings):
        return read(clinical={"path": write(tmp_path / "clinical.csv", text), **settings})

    return reading


@pytest.mark.parametrize("source", EXPORTS)
def test_a_known_export_needs_only_its_path(tmp_path, source):
    data = read(clinical=write(tmp_path / "clinical.tsv", EXPORTS[source], "\t"))
    assert outcomes(data) == {A: (10, 1), B: (20, 0)}
    assert data.excluded.empty
    assert data.cohort.endpoint == "overall survival"
    assert data.cohort.unit == ("months" if source.startswith(("cBio", "MCAT")) else "days")


@pytest.mark.parametrize(
    ("name", "patients", "events", "left_out"),
    [
        ("cbioportal_paad_data_clinical_patient.txt", 185, 100, 0),
        ("cbioportal_msk_data_clinical_patient.txt", 240, 198, 0),
        ("gdc2020_lusc_clinical.tsv", 132, 62, 3),
        ("gdc2025_lihc_clinical.tsv", 376, 132, 1),
        ("xena_TCGA-LUAD.survival.tsv", 509, 183, 0),
        ("TCGA-CDR-SupplementalTableS1.xlsx", 11094, 3592, 66),
        ("linkedomics_gbmlgg_transposed.csv", 1048, 595, 62),
        ("survpath_tcga_blca.csv", 359, 156, 0),
    ],
)
def test_real_exports(shared, name, patients, events, left_out):
    data = read(clinical=shared / "files/clinical" / name)
    assert (len(data.cohort), data.cohort.event.sum(), len(data.excluded)) == (patients, events, left_out)


def test_another_endpoint(clinical):
    data = clinical(EXPORTS["cBioPortal"], endpoint="DFS")
    assert (outcomes(data), data.cohort.endpoint) == ({A: (1, 0), B: (2, 1)}, "disease-free survival")
    with pytest.raises(InputError, match="Choose from: OS, DFS"):
        clinical(EXPORTS["cBioPortal"], endpoint="PFI")


def test_filter_unit_and_cut(clinical):
    text = "id,type,os_months,os_status\na,LUSC,12,1\nb,lusc,24,1\nc,LUSC,36,1\nd,GBM,6,1"
    data = clinical(text, filter={"Type": "LUSC"}, unit="Years", max_time=2)
    assert outcomes(data) == {"a": (1, 1), "b": (2, 1), "c": (2, 0)}
    assert (data.cohort.unit, reasons(data)) == ("years", {"d": "left out by the filter"})
    with pytest.raises(InputError, match='Did you mean "GBM"'):
        clinical(text, filter={"type": "GBMM"})


def test_the_gdcs_follow_up_file_fills_a_blank_last_contact(tmp_path, clinical):
    write(tmp_path / "follow_up.tsv", f"cases.submitter_id,follow_ups.days_to_follow_up\n{B},30\n{B},7", "\t")
    assert outcomes(clinical(EXPORTS["GDC, new"].replace("20", "'--"))) == {A: (10, 1), B: (30, 0)}


def test_the_gdcs_other_diagnoses_lend_no_stage(tmp_path):
    text = """
        cases.submitter_id,time,event,diagnoses.diagnosis_is_primary_disease,diagnoses.ajcc_pathologic_stage
        a,1,1,false,Stage IV
        a,1,1,true,Stage I
        b,2,0,false,Stage II
        b,2,0,true,'--"""
    view = read(clinical=write(tmp_path / "c.csv", text), covariates="stage").cohort.views["covariates"]
    assert view.values[0, 0] == 1
    assert not view.present[1]


@pytest.mark.parametrize(
    ("column", "event", "censored"),
    [
        ("status", "DEAD", "alive"),
        ("status", "Deceased", "Lost to follow-up"),
        ("died", "Yes", "no"),
        ("died", "TRUE", "False"),
        ("censorship", "0", "1"),
        ("Censored", "no", "yes"),
        ("is alive", "0", "1"),
        ("status (0=alive; 1=dead)", "1", "0"),
        ("censored", "dead", "alive"),
        ("isAlive", "FALSE", "TRUE"),
        ("OSCensored", "0", "1"),
        ("uncensored", "1", "0"),
        ("status (0=dead)", "0", "1"),
        ("Censor (alive=0; dead=1)", "1", "0"),
    ],
)
def test_events_as_words_and_the_right_way_round(clinical, column, event, censored):
    data = clinical(f"Nr,Days,{column}\n007,10,{event}\n7,20,{censored}", id="nr", time="days", event=column)
    assert outcomes(data) == {"007": (10, 1), "7": (20, 0)}
    assert f'"{event}" counts as an event, and "{censored}" as censored' in summary(data)


@pytest.mark.parametrize(
    ("column", "codes"),
    [
        ("status", "121"),
        ("status", "012"),
        ("cens", "010"),
        ("oscens", "010"),
        ("Censor1", "010"),
        ("DiseaseFree", "101"),
        ("status (0=no event)", "101"),
        ("event_free", "101"),
        ("dead_or_alive", "010"),
    ],
)
def test_a_doubtful_coding_is_a_question(clinical, column, codes):
    text = f"id,time,{column}\n" + "\n".join(f"p{i},5,{code}" for i, code in enumerate(codes))
    with pytest.raises(InputError, match=rf'"{re.escape(column)}": found the values .*\n.*event_values'):
        clinical(text, time="time", event=column)
    data = clinical(text, time="time", event=column, event_values=[int(codes[1])])
    assert data.cohort.event.tolist() == [False, True, False]


def test_time_0_is_kept_and_the_unusable_are_left_out_with_the_reason(clinical):
    data = clinical("id,time,event\na,0,1\nb,-3,1\nc,,0\nd,5,\ne,5,1\ne,6,1\nf,7,0\nf,7,0\nTotal,23,4")
    assert outcomes(data) == {"a": (0, 1), "f": (7, 0)}
    assert "totals or with no identifier: 1." in summary(data)
    assert reasons(data) == {
        "b": 'negative time in "time"',
        "c": 'no time in "time"',
        "d": 'no status in "event"',
        "e": "rows disagree on the outcome",
    }


def test_a_word_among_times_is_named(clinical):
    with pytest.raises(InputError, match='line 3, column "time": "about 5" is not a number'):
        clinical("id,time,event\na,1,1\nb,about 5,1")


@pytest.mark.parametrize(
    ("dead", "living", "message"),
    [
        ("9,1", ",0", '4 of the 4 censored patients .*"time"'),
        (",1", "9,0", '4 of the 4 patients with an event .*"time"'),
        ("9,1", "9,", 'column "event": is blank for 4'),
    ],
)
def test_exclusions_that_would_bias_the_cohort_stop_it(clinical, dead, living, message):
    with pytest.raises(InputError, match=message):
        clinical("id,time,event\n" + "".join(f"d{i},{dead}\nl{i},{living}\n" for i in range(4)))


def test_a_blank_can_be_declared_censored(clinical):
    assert outcomes(clinical("id,time,event\na,1,x\nb,2,", censored_values=[""])) == {
        "a": (1, 1),
        "b": (2, 0),
    }


DATES = {"start_date": "dx", "event_date": "died", "last_contact_date": "seen"}


def test_the_end_is_the_events_date_or_else_the_last_contact(tmp_path, clinical):
    data = clinical("id,dx,died,seen\na,01/02/2020,15/02/2020,03/02/2020\nb,01/02/2020,,02/03/2020", **DATES)
    assert (outcomes(data), data.cohort.unit) == ({"a": (14, 1), "b": (30, 0)}, "days")
    days = pd.to_datetime(["2020-02-01", "2020-02-15", None, "2020-03-02"])
    sheet = pd.DataFrame({"id": ["a", "b"], "dx": days[0], "died": days[1:3], "seen": days[2:]})
    sheet.to_excel(tmp_path / "c.xlsx", index=False)
    assert outcomes(read(clinical={"path": tmp_path / "c.xlsx", **DATES})) == outcomes(data)


def test_the_order_of_day_and_month_is_never_guessed(clinical):
    text = "id,dx,died,seen\na,01/02/2020,01/03/2020,"
    with pytest.raises(InputError, match="date_order"):
        clinical(text, **DATES)
    assert outcomes(clinical(text, **DATES, date_order="dmy")) == {"a": (29, 1)}
    assert outcomes(clinical(text, **DATES, date_order="mdy")) == {"a": (1, 1)}


@pytest.mark.parametrize(
    "died", ["03/25/2021", "March 2021", "2021", "31/02/2021", "31/12/9999", "01/01/1900"]
)
def test_a_partial_or_contrary_date_is_named(clinical, died):
    with pytest.raises(InputError, match=f'column "died": "{died}" is not a whole date'):
        clinical(f"id,dx,died,seen\na,25/01/2020,{died},26/01/2020", **DATES)


@given(
    st.lists(st.dates(datetime.date(1970, 1, 1), datetime.date(2030, 1, 1)), max_size=4),
    st.sampled_from(
        ["%Y-%m-%d", "%Y/%m/%d 10:30", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%Y", "%B %d, %Y", "%Y%m%d"]
    ),
)
def test_dates_in_any_spelling(dates, spelling):
    dates = [datetime.date(2001, 1, 31), *dates]
    (days,) = day_numbers("c.csv", {"dx": [date.strftime(spelling) for date in dates]}, None)
    assert days.tolist() == [date.toordinal() for date in dates]


def test_events_are_not_taken_for_times(clinical):
    with pytest.raises(InputError, match='"OS": holds only 0 and 1'):
        clinical(
            "id,OS,OS_status,Follow-up\n" + "".join(f"d{i},1,dead,5\nl{i},0,alive,9\n" for i in range(6))
        )


def test_the_header_under_a_row_of_group_headings(clinical):
    data = clinical(
        "Patient,Outcome,,Other\nMRN,Months,Status,Age\n01,5,Dead,50", time="Months", event="Status"
    )
    assert outcomes(data) == {"01": (5, 1)}


def test_a_date_of_death_contradicts_not_dead_but_not_another_cause(clinical):
    text = "id,dx,died,seen,{}\na,2020-01-01,2020-01-05,,no\nb,2020-01-01,2020-01-09,,yes"
    assert "alive" in reasons(clinical(text.format("Dead"), **DATES, event="Dead"))["a"]
    assert outcomes(clinical(text.format("Of cancer"), **DATES, event="Of cancer"))["a"] == (4, 0)
