import dataclasses
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from corrsurv_tf.baseline import fit_baseline
from corrsurv_tf.cohort.views import TableView
from corrsurv_tf.config.study import Study
from corrsurv_tf.evaluation.crossval import cross_validate
from corrsurv_tf.evaluation.external import validate
from corrsurv_tf.reporting import report
from corrsurv_tf.serving.contracts import make_contract
from tests.cohorts import table_cohort
from tests.evaluation.toy_methods import Toy, study_data

MARKUP = '<img src=x onerror="document.title=1"></svg>$\\x$ & =1+1'
CURVE = {"epoch": [1, 2, 3], "loss": [3, 2, 1], "validation_loss": [3, 2, None], "best_epoch": 2}
DETAILS = {
    "stages": [
        {
            "name": "correlation",
            "validation_correlation": [0.1, 0.5, 0.4],
            "effective_rank": [9, 5, 4],
            **CURVE,
        },
        {"name": "survival", "validation_c_index": [0.5, 0.7, 0.6]},
    ],
    "view_correlation": 0.4321,
    "weights": {"image": 0.25, MARKUP: 0.75},
}
STUDY = Study(
    clinical={"path": "/private/clinical.csv"},
    views={"image": {"patches": "/private/patches.csv", "encoder": "/private/encoder"}},
    evaluation={"workers": 1, "bootstraps": 100},
)
BROWSER_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]


def contract_of(cohort):
    baseline = fit_baseline(cohort.time, cohort.event, np.zeros(len(cohort)))
    return make_contract(STUDY, cohort, "ridge_cox", list(cohort.views), baseline, (100,))


def figure_names(folder):
    return {path.stem for path in (folder / "figures").glob("*.svg")}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The fullest report, of a study whose names look like markup."""
    cohort, half = table_cohort(), np.arange(150) % 2
    covariates = TableView((MARKUP,), half[:, None].astype(np.float32), {MARKUP: (MARKUP, "b")})
    cohort = dataclasses.replace(cohort, views={**cohort.views, "covariates": covariates}, unit=MARKUP)
    data = dataclasses.replace(
        study_data(cohort, site=np.where(half, MARKUP, cohort.patients)),
        excluded=pd.DataFrame({"patient_id": ["P9998", "P9999"], "reason": "no time"}),
        notes=(MARKUP,),
        checksums={"clinical": "c0ffee"},
    )
    study = STUDY.model_copy(update={"simulated": True, "covariates": (MARKUP,)})
    choices = [
        Toy(details=DETAILS),
        Toy("bad", trouble="raise"),
        Toy("clinical_cox", "clinical_cox", ("covariates",)),
    ]
    folder = tmp_path_factory.mktemp("report")
    report.write_crossval_report(folder, cross_validate(data, study, choices))
    return folder


def test_every_figure_is_a_labelled_svg_file(folder):
    assert figure_names(folder) == {
        *(
            "methods",
            "risk_groups",
            "auc_over_time",
            "calibration",
            "decision_curves",
            "proportional_hazards",
        ),
        *("training_1_loss", "training_1_correlation", "training_1_rank", "training_2_c_index"),
    }
    for path in (folder / "figures").iterdir():
        assert "Simulated patients" in "".join(ElementTree.parse(path).getroot().itertext())


def test_it_names_no_patient_path_or_date(folder):
    for path in [folder / "report.html", *(folder / "figures").iterdir()]:
        assert not re.findall(rf"P\d{{4}}|/private|{folder.name}/|\d{{4}}-\d\d-\d\d", path.read_text())


def test_cross_validated_groups_get_no_p_value(folder):
    text = (folder / "report.html").read_text()
    assert "It has no p-value" in text and "Log-rank" not in text


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_in_a_browser(folder):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=BROWSER_FLAGS)
        page, requests, errors = browser.new_page(offline=True), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.goto((folder / "report.html").as_uri())
        assert requests == [page.url] and not errors
        assert page.locator("img, script").count() == 0
        assert page.locator("tbody th", has_text=MARKUP).count() == 5
        assert page.locator("svg text", has_text=MARKUP).count() > 0
        assert "Simulated patients" in page.inner_text("header")
        assert page.locator("h2").first.inner_text() == "What does it add to the covariates?"
        for shown in "Left out: no time\t2", "bad failed on 1 of 5 folds", "0.43", "c0ffee":
            assert shown in page.inner_text("main")
        for width, media in (1200, "screen"), (360, "screen"), (680, "print"):
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(media=media)
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            boxes = [each.bounding_box() for each in page.locator("figure svg").all()]
            assert len(boxes) == 10 and all(box["width"] > 280 and box["height"] > 100 for box in boxes)
        browser.close()


def test_train_alone_claims_no_accuracy(tmp_path):
    data = study_data()
    report.write_train_report(tmp_path, STUDY, data, 150, {}, contract_of(data.cohort))
    text = (tmp_path / "report.html").read_text()
    assert "not estimated" in text
    assert "corrsurv crossval --output FOLDER --config STUDY --methods ridge_cox" in text
    assert "C-index" not in text and "simulated" not in text.lower() and not figure_names(tmp_path)


def test_train_shows_a_cross_validation_even_of_a_method_that_only_ranks(tmp_path):
    data = study_data()
    result = cross_validate(data, STUDY, [Toy(ranks_only=True)])
    report.write_train_report(tmp_path, STUDY, data, 150, {}, contract_of(data.cohort), result)
    text = (tmp_path / "report.html").read_text()
    assert f"C-index {result.estimate('toy').value:.2f}" in text and "not estimated" not in text
    assert "only ranks patients" in text and "calibration" not in figure_names(tmp_path)


def test_another_cohorts_groups_get_the_usual_test(tmp_path):
    data = study_data()
    risk = data.cohort.views["genes"].values[:, 0]
    report.write_evaluate_report(tmp_path, validate(data, STUDY, contract_of(data.cohort), risk))
    assert "Log-rank test of the groups: p &lt; 0.001" in (tmp_path / "report.html").read_text()


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize("case", ["constant risk", "one time for all", "every fold fails"])
def test_a_degenerate_result_still_gets_its_report(tmp_path, case):
    cohort, toy = table_cohort(14), Toy()
    if case == "constant risk":
        for view in cohort.views.values():
            view.values[:] = 0
    elif case == "one time for all":
        cohort.time[:] = 5
    else:
        toy = Toy(views=("image", "absent"))
    report.write_crossval_report(
        tmp_path, cross_validate(study_data(cohort, site=np.arange(14) // 11), STUDY, [toy])
    )
    assert not re.search(r"\bnan\b", (tmp_path / "report.html").read_text())
