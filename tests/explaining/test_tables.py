import dataclasses
import shutil

import hypothesis
import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies
from hypothesis.extra import numpy as arrays
from sklearn.linear_model import LinearRegression

from corrsurv_tf.api.explain import explain
from corrsurv_tf.cli.main import main
from corrsurv_tf.config.loading import load_study
from corrsurv_tf.explaining.correlation import correlate
from corrsurv_tf.explaining.wiring import CutModel
from tests.cohorts import cohort_with, table, write_study
from tests.explaining.explained import Explained
from tests.reporting.test_report import BROWSER_FLAGS

MARKUP, FORMULA = "<img src=x>$a^$", "=1+1"


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    """Two genes, a category and one image feature set the risk. The gene f5 only follows the image."""
    folder, random = tmp_path_factory.mktemp("planted"), np.random.default_rng(0)
    image, genes = random.normal(size=(240, 6)), random.normal(size=(240, 20))
    kind = random.choice(["a", "b", "c"], 240)
    genes[:, 5] = image[:, 3] + 0.3 * random.normal(size=240)
    risk = 1.2 * genes[:, 0] - genes[:, 1] + 1.6 * (kind == "b") + 0.7 * image[:, 0]
    genes[random.random(genes.shape) < 0.03] = np.nan
    genes[:, 19], image[:30] = 1, np.nan
    cohort = cohort_with({"image": table(image), "genes": table(genes)}, risk)
    cohort.patients[risk.argmax()], cohort.patients[risk.argmin()] = "<b>P</b>", "@P"
    views = {"image": {"table": "image.csv"}, "genes": {"table": "genes.csv", "categorical": ["kind"]}}
    config = write_study(folder, cohort, views=views)
    frame = pd.read_csv(folder / "genes.csv").assign(kind=kind).rename(columns={"f0": MARKUP, "f1": FORMULA})
    frame[:-20].to_csv(folder / "genes.csv", index=False)
    return config


@pytest.fixture(scope="module")
def default(config, tmp_path_factory):
    return Explained(config, tmp_path_factory.mktemp("default"), "corrsurv", "training.epochs=20")


@pytest.fixture(scope="module")
def linear(config, tmp_path_factory):
    return Explained(config, tmp_path_factory.mktemp("linear"), "ridge_cox")


def test_attributions_add_up_whatever_views_a_patient_has(default):
    default.check_adding_up()
    attributions, risks = default.table("attributions"), default.table("risks")
    assert list(attributions) == ["patient_id", "view", "feature", "attribution"]
    assert risks["views_used"].value_counts().to_dict() == {"image+genes": 190, "genes": 30, "image": 20}
    assert len(attributions) == 210 * 6 + 220 * 21
    np.testing.assert_allclose(
        default.table("view_shares").groupby("patient_id")["share"].sum(), 1, atol=1e-5
    )


def test_planted_markers_lead_for_every_member(default):
    top = default.table("importance").head(4).set_index("feature")
    assert set(top.index) == {MARKUP, FORMULA, "kind", "f0"}
    assert top["direction"][MARKUP] > 0.9 and top["direction"][FORMULA] < -0.9
    assert np.isnan(top["direction"]["kind"])
    assert (top[["member_top_10", "member_agreement"]] == 1).all(axis=None)
    assert default.table("importance")["member_agreement"][4:-1].min() < 1
    assert (top["member_least"] < top["member_most"]).all()
    kinds = default.table("top_features").query("feature == 'kind'").groupby("value")["attribution"].mean()
    assert kinds["b"] > 0 > max(kinds["a"], kinds["c"])


def test_blanks_and_constants_get_nothing(default):
    genes = default.table("attributions").query("view == 'genes'")
    given = genes.pivot(index="patient_id", columns="feature", values="attribution")
    values = pd.read_csv(default.config.with_name("genes.csv"), index_col="patient_id")
    blank = values.isna().loc[given.index, given.columns].to_numpy()
    assert blank.any() and not given.to_numpy()[blank].any() and not given["f19"].any()


def test_the_gene_that_follows_the_image_is_found(default):
    found = default.table("correlations")
    assert (found["feature"][0], found["view"][0]) == ("f5", "genes")
    assert found["correlation"][0] > 0.85 and found["correlation"][1] < 0.3
    assert list(found["feature"][found["q_value"] < 0.05]) == ["f5"]
    assert "kind: b" in set(found["feature"]) and "f19" not in set(found["feature"])


def test_the_correlations_see_each_image_feature_once(default):
    model = CutModel(default.model, list(default.contract.views))
    assert [cut.source[cut.plain].tolist() for cut in model.cuts["image"]] == [list(range(6))] * 2


def test_correlations_are_those_of_a_regression_and_ignore_noise():
    random = np.random.default_rng(0)
    image, genes = random.normal(size=(100, 4)), random.normal(size=(100, 500))
    genes[:, 0] += image.sum(axis=1)
    cohort = cohort_with({"genes": table(genes)}, image[:, 0])
    (found,) = correlate(cohort, "image", image, image[:, 0])
    r_squared = LinearRegression().fit(image, genes[:, 0]).score(image, genes[:, 0])
    assert found["correlation"][0] ** 2 == pytest.approx(1 - (1 - r_squared) * 99 / 95, abs=0.03)
    assert found["risk_correlation"][0] == pytest.approx(
        np.corrcoef(image[:, 0], genes[:, 0])[0, 1], abs=0.03
    )
    assert list(found["feature"][found["q_value"] < 0.05]) == ["f0"]


def test_a_linear_attribution_is_what_blanking_the_feature_takes_away(linear):
    linear.check_adding_up()
    cohort, given = linear.cohort(), linear.table("attributions").query("view == 'genes'")
    genes = cohort.views["genes"]
    for feature in FORMULA, "kind":
        values = np.where(np.array(genes.features) == feature, np.nan, genes.values)
        blanked = {**cohort.views, "genes": dataclasses.replace(genes, values=values)}
        change = linear.risk(cohort) - linear.risk(dataclasses.replace(cohort, views=blanked))
        own = given[given["feature"] == feature]
        np.testing.assert_allclose(own["attribution"], change[own["patient_id"]], atol=1e-5)
    assert linear.table("importance")["member_top_10"].isna().all()


def test_one_patient_with_one_view_is_explained_as_in_the_cohort(default, tmp_path):
    pd.read_csv(default.config.with_name("genes.csv"))[:1].to_csv(tmp_path / "one.csv", index=False)
    (tmp_path / "one.yaml").write_text("views: {genes: {table: one.csv}}")
    alone = explain(default.run, load_study(tmp_path / "one.yaml", []), tmp_path / "out").attributions
    together = default.table("attributions").query("patient_id == 'P0000'")
    np.testing.assert_allclose(alone["attribution"], together["attribution"], atol=1e-5)


@hypothesis.given(arrays.arrays(float, (3, 5), elements=strategies.integers(-9, 9)), strategies.floats(-1, 1))
def test_the_error_of_the_integral_goes_only_to_features_that_matter(parts, error):
    from corrsurv_tf.explaining.attribution import _adding_up

    total = parts.sum(axis=1) + error * parts.any(axis=1)
    shared = _adding_up(parts, total)
    np.testing.assert_allclose(shared.sum(axis=1), total, atol=1e-9)
    assert not shared[parts == 0].any()


def test_formulas_stay_text(default):
    for name in "attributions", "top_features", "importance", "correlations":
        assert f",'{FORMULA}," in (default.output / f"{name}.csv").read_text()
    assert "\n'@P," in (default.output / "attributions.csv").read_text()


def test_the_output_replaces_neither_a_model_nor_another_explanation(default, linear, capsys):
    assert default.explain(default.run, "--overwrite") == 1
    assert "holds a model" in capsys.readouterr().err and (default.run / "model.keras").exists()
    assert linear.explain(default.output) == 1
    assert "what differs: model" in capsys.readouterr().err


def test_it_needs_a_run_folder(config, tmp_path, capsys):
    assert main(["explain", f"--model={tmp_path}", f"--config={config}", f"--output={tmp_path / 'out'}"]) == 1
    assert "has no model.keras" in capsys.readouterr().err


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_in_a_browser(default):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=BROWSER_FLAGS)
        page, requests = browser.new_page(offline=True, viewport={"width": 360, "height": 800}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((default.output / "explanation.html").as_uri())
        assert requests == [page.url] and page.locator("img, b, script").count() == 0
        assert MARKUP in page.locator(".verdict").first.inner_text()
        assert page.locator("svg text", has_text=MARKUP).count() > 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        browser.close()


@pytest.mark.slow
def test_glioma_shows_its_known_changes(shared, tmp_path):
    glioma = Explained(shared / "tasks" / "glioma_cnv.yaml", tmp_path, "corrsurv")
    glioma.check_adding_up()
    top = glioma.table("importance").query("view == 'cnv'").head(12).set_index("feature")["direction"]
    assert top["arm_7p"] > 0 > max(top["arm_10q"], top["locus_CDKN2A"])
