"""New patients' files, as a fitted model expects them."""

import dataclasses

from corrsurv_tf.cohort.cohort import StudyData
from corrsurv_tf.cohort.contract import Contract
from corrsurv_tf.cohort.reading import read_study
from corrsurv_tf.config.study import Study


def read_for_model(study: Study, contract: Contract, outcomes: bool) -> StudyData:
    """The model's views in its order, matched by name."""
    covariates = contract.views["covariates"].features if "covariates" in contract.views else ()
    data = read_study(study.model_copy(update={"covariates": covariates}))
    data = dataclasses.replace(data, cohort=data.cohort.with_views(contract.views))
    return data if outcomes else dataclasses.replace(data, in_study=data.in_study | True)
