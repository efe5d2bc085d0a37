"""Runs the commands of the manual, as they stand on its pages."""

import contextlib
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from corrsurv_tf.api.serve import serve
from corrsurv_tf.cli.main import main, program
from tests.manual.downloads import NEW, PATIENTS, write_downloads

ROOT = Path(__file__).parents[2]
FEW = ["--set=training.epochs=1", "--set=evaluation.folds=2", "--set=evaluation.workers=1"]
NO_REPORT = "--set=evaluation.report=false"
NO_DOWNLOAD = "--set=views.image.encoder=cnn"
SMALL_PATCHES = "--set=views.image.tiling={size: 64, per_slide: 2}"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.S | re.M)


def commands(page):
    """The arguments of each line that runs a verb. The others install corrsurv, or run these tests."""
    for line in "".join(blocks(page, "sh")).splitlines():
        match shlex.split(line, comments=True):
            case ["pip", "install", *_] | ["bazel" | "tools/run", "test", *_]:
                continue
            case ["corrsurv" | "tools/run", *arguments]:
                yield arguments
            case ["bazel", "run", target, "--", *flags]:
                yield [target.removeprefix("//corrsurv_tf:"), *flags]
            case _:
                pytest.fail(f"{page}: no test runs: {line}")


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_downloads(tmp_path)
    study, new = blocks("docs/tutorial.md", "yaml")
    Path("study.yaml").write_text(study)
    Path("new.yaml").write_text(new)


def test_the_tutorial(downloads):
    small = {
        "tile": ["--size=64", "--per_slide=2"],
        "crossval": [*FEW, NO_DOWNLOAD, NO_REPORT],
        "train": [*FEW, NO_DOWNLOAD, NO_REPORT],
    }
    urls = {}
    with contextlib.ExitStack() as servers:
        for arguments in commands("docs/tutorial.md"):
            if arguments[0] == "serve":  # the verb never returns, and its port may be taken
                flags = program("serve").FLAGS
                flags.unparse_flags()
                flags(arguments)
                written = f"http://{flags.host}:{flags.port}/v1/models/{flags.name}"
                urls[written] = servers.enter_context(serve(Path(flags.model), flags.name, port=0))
            else:
                typed = [urls[word] if "://" in word else word for word in arguments]
                assert main([*typed, *small.get(arguments[0], [])]) == 0, arguments
    cohort = pd.read_csv("runs/check/cohort.csv")
    assert (len(cohort), cohort.image.sum()) == (PATIENTS, PATIENTS - 1)
    assert len(pd.read_csv("runs/cv/summary.csv").c_index.dropna()) == 3
    assert Path("data/lusc/tiles/overview.html").exists()
    assert list(pd.read_csv("risks.csv").views_used) == ["image+rppa+covariates"] * NEW
    assert Path("served.csv").read_text() == Path("risks.csv").read_text()


def test_the_readme(downloads):
    Path("study.yaml").write_text(*blocks("README.md", "yaml"))
    clinical = pd.read_excel("data/TCGA-CDR-SupplementalTableS1.xlsx", engine="calamine")
    clinical.to_csv("clinical.tsv", sep="\t", index=False)
    Path("data/lusc/slides").rename("slides")
    Path("data/lusc/TCGA-LUSC-L4.csv").rename("rppa.csv")
    # The tutorial's test runs the default method, which takes far longer to trace than these do to fit.
    own = {
        "check": [SMALL_PATCHES],
        "crossval": [*FEW, SMALL_PATCHES, NO_REPORT, "--methods=ridge_cox/rppa"],
        "train": [SMALL_PATCHES, NO_REPORT, "--method=ridge_cox/rppa"],
    }
    demo = {"train": [*FEW, "--method=clinical_cox"]}
    for arguments in commands("README.md"):
        small = own if "--config" in arguments else demo
        quiet = [NO_REPORT] if "runs/bazel" in arguments else []
        assert main([*arguments, *small.get(arguments[0], []), *quiet]) == 0, arguments
    assert "simulated" in Path("runs/demo-clinical_cox/report.html").read_text(encoding="utf-8").lower()
    assert pd.read_csv("risks.csv").risk.count() == NEW


def test_the_python_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(blocks("docs/python.md", "python")), names)
    assert names["result"].summary.c_index[0] > 0.6
    assert Path("runs/resumable/report.html").exists()
    served = names["trained"]({"proteins": names["values"], "covariates": names["clinical"][["age"]].values})
    assert list(names["model"].predict(names["new"]).risk) == pytest.approx(served["risk"][:3], abs=1e-5)


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./]*\.(?:md|png)|(?=#))#?([\w-]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
