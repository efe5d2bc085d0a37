"""Explaining a trained model's risks for a study's patients."""

import dataclasses
import functools
from pathlib import Path
from typing import TYPE_CHECKING

from corrsurv_tf import outputs, prepare
from corrsurv_tf.cohort.aligning import read_for_model
from corrsurv_tf.cohort.cohort import Cohort
from corrsurv_tf.cohort.contract import Contract
from corrsurv_tf.cohort.files import read_table
from corrsurv_tf.cohort.views import PatchView
from corrsurv_tf.config.study import Study
from corrsurv_tf.errors import InputError
from corrsurv_tf.evaluation.runs import claim_for_study
from corrsurv_tf.features.pretrained import embed
from corrsurv_tf.progress import log
from corrsurv_tf.serving.drift import far_outside
from corrsurv_tf.serving.runs import open_run, refuse_run_folder
from corrsurv_tf.slides.records import SLIDE_TABLE

if TYPE_CHECKING:
    from corrsurv_tf.explaining.explanation import Explanation
    from corrsurv_tf.explaining.heatmaps import Backdrop, FindBackdrop

PAGE = "explanation.html"
_TABLES = (
    "attributions",
    "risks",
    "view_shares",
    "top_features",
    "importance",
    "correlations",
    "patch_risks",
)
_RESULTS = (*(f"{name}.csv" for name in _TABLES), PAGE, "figures", "heatmaps")


def explain(run: Path, study: Study, output: Path | None = None, overwrite: bool = False) -> "Explanation":
    """Explains everyone in the study's views, with the model in `train`'s folder `run`."""
    refuse_run_folder(output, "explain")
    model, contract = open_run(run)
    from corrsurv_tf.explaining.explanation import explain_cohort

    study = prepare.tiled_for_model(study, contract)
    data = read_for_model(study, contract, outcomes=False, tabulate=prepare.table_of)
    for note in data.notes:
        log.info(note)

    def compute() -> "Explanation":
        result = explain_cohort(model, contract, _with_embeddings(data.cohort, contract, study), study.views)
        for sentence in far_outside(contract, data.cohort)[1]:
            log.warning(sentence)
        return result

    if output is None:
        return compute()
    checksum = outputs.digest(contract.model_dump())
    with claim_for_study(output, study, data, _RESULTS, overwrite, command="explain", model=checksum):
        result = compute()
        _write(result, study, output)
    return result


def _with_embeddings(cohort: Cohort, contract: Contract, study: Study) -> Cohort:
    """Takes a frozen encoder's output from the cache, wherever that encoder can still be found."""
    views = dict(cohort.views)
    for name, view in cohort.views.items():
        trained = contract.views[name].encoder
        if trained and isinstance(view, PatchView) and view.present.any():
            # Of an encoder in a folder, the contract keeps only the last part of the path.
            encoder = trained if "://" in trained else study.views[name].encoder or ""
            try:
                if Path(encoder).name == Path(trained).name:
                    views[name] = dataclasses.replace(view, encoder=encoder, embeddings=embed(view, encoder))
            except InputError:
                log.info(f"Embedding the patches with the model's own copy of {trained}.")
    return dataclasses.replace(cohort, views=views)


def _write(result: "Explanation", study: Study, output: Path) -> None:
    from corrsurv_tf.explaining.heatmaps import heat_maps, write_heat_maps
    from corrsurv_tf.explaining.page import explanation_page

    for name in _TABLES:
        if len(table := getattr(result, name)):
            outputs.write_csv(output / f"{name}.csv", table)
    maps, find = heat_maps(result.patch_risks), _backdrops(study)
    write_heat_maps(maps, find, output, result.contract.simulated)
    explanation_page(result, maps, find).write(output / PAGE, output / "figures")


def _backdrops(study: Study) -> "FindBackdrop":
    @functools.cache
    def slide_files(view: str) -> dict[str, str]:
        """From the table that `tile` writes beside its patches."""
        patches = study.views[view].patches
        listed = patches and (patches if patches.is_dir() else patches.parent) / SLIDE_TABLE
        if not (listed and listed.is_file()):
            return {}
        table = read_table(listed)
        columns = [column for name in ("slide", "file") if (column := table.find(name)) is not None]
        return dict(table.frame(columns).map(outputs.as_typed).to_numpy()) if len(columns) == 2 else {}

    def find(view: str, slide: str) -> "Backdrop | None":
        from corrsurv_tf.slides.slide import open_slide

        if not (file := slide_files(view).get(slide)):
            return None
        try:
            with open_slide(Path(file)) as opened:
                thumbnail = opened.thumbnail()
        except InputError as error:
            log.warning(f"A heat map is drawn without its slide. {error}")
            return None
        return thumbnail.pixels, thumbnail.box

    return find
