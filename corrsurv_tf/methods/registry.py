"""The table of methods. A method's module is imported only when it is built."""

import dataclasses
import pkgutil
from collections.abc import Callable, Sequence

from corrsurv_tf.config.study import Study
from corrsurv_tf.config.views import COVARIATES
from corrsurv_tf.errors import InputError, suggestion
from corrsurv_tf.methods.interface import Method
from corrsurv_tf.runtime import start_tensorflow

DEFAULT = "corrsurv"
DEFAULT_ENCODER = "hf://facebook/dinov2-small"
PAPER = "paper"


@dataclasses.dataclass(frozen=True)
class Entry:
    target: str
    """`module:Class` under this package."""
    takes: Callable[[list[str]], list[str]] = lambda views: [*views, COVARIATES]
    """From the study's views to those that the method sees when it is not restricted."""
    least_views: int = 1
    network: bool = False
    """Networks see pixels and embeddings. The classical methods see tables."""
    exportable: bool = False
    encoder: str | None = None
    """The frozen encoder of a patch view that names none."""
    recipe: int = 1
    """Raised whenever the method's results change, so that no run resumes or replaces an earlier one's."""


def _network(name: str, takes: Callable[[list[str]], list[str]], least_views: int = 1) -> Entry:
    return Entry(f"paper:{name}", takes, least_views, network=True, exportable=True)


METHODS = {
    DEFAULT: Entry("corrsurv:CorrSurv", network=True, exportable=True, encoder=DEFAULT_ENCODER, recipe=2),
    "deepcorrsurv": _network("DeepCorrSurv", lambda views: views[:2], least_views=2),
    "deepcorr_deepsurv": _network("DeepCorrDeepSurv", lambda views: views[:2], least_views=2),
    "cnn_surv": _network("CoxNetwork", lambda views: views[:1]),
    "fcn_surv": _network("CoxNetwork", lambda views: views[-1:]),
    "clinical_cox": Entry("penalised_cox:ClinicalCox", lambda views: [COVARIATES], exportable=True),
    "lasso_cox": Entry("penalised_cox:LassoCox", exportable=True),
    "en_cox": Entry("penalised_cox:ElasticNetCox", exportable=True),
    "ridge_cox": Entry("penalised_cox:RidgeCox", exportable=True),
    "weibull": Entry("parametric:Weibull"),
    "logistic": Entry("parametric:Logistic"),
    "boostci": Entry("boostci:BoostCI"),
    "mtlsa": Entry("mtlsa:Mtlsa"),
    "scca_mtlsa": Entry("scca:SccaMtlsa", lambda views: views[:2], least_views=2),
    "forest": Entry("forest:Forest"),
}


@dataclasses.dataclass(frozen=True)
class Choice:
    """A method as the user typed it, and the views that it sees."""

    label: str
    name: str
    views: tuple[str, ...]

    @property
    def entry(self) -> Entry:
        return METHODS[self.name]

    def encoder(self, study: Study, view: str) -> str | None:
        """The frozen encoder through which this method sees the patches of `view`, if any."""
        return frozen_encoder(study, view, self.entry.encoder) if self.entry.network else None

    def build(self, study: Study) -> Method:
        if self.entry.network:
            start_tensorflow()
        return pkgutil.resolve_name(f"{__package__}.{self.entry.target}")(study, self.views)


def frozen_encoder(study: Study, view: str, default: str | None) -> str | None:
    named = (study.views[view].encoder if view in study.views else None) or default
    return None if named == "cnn" else named


def method_name(label: str) -> str:
    return label.partition("/")[0].strip().lower()


def recipes(labels: Sequence[str]) -> dict[str, str]:
    """What the recipes of these methods add to a run's identity. A first recipe adds nothing."""
    names = map(method_name, labels)
    return {f"the recipe of {name}": str(METHODS[name].recipe) for name in names if METHODS[name].recipe > 1}


def choose(label: str, available: Sequence[str]) -> Choice:
    """Reads `NAME` or `NAME/view+view` against the `available` views, covariates included."""
    name, (_, restricted, listed) = method_name(label), label.partition("/")
    if name not in METHODS:
        raise InputError(f'There is no method "{name}". {suggestion(name, METHODS)}')
    entry = METHODS[name]
    if restricted:
        views = list(dict.fromkeys(view.strip() for view in listed.split("+")))
        for view in views:
            if view not in available:
                raise InputError(f'{label}: the study has no view "{view}". {suggestion(view, available)}')
    else:
        views = [view for view in entry.takes(_without_covariates(available)) if view in available]
    if not views:
        needed = "covariates, for example covariates: [age]" if entry.takes([]) else "a view"
        raise InputError(f"{label} has nothing to learn from. The study file must name {needed}.")
    if len(views) < entry.least_views:
        raise InputError(f"{label} joins {entry.least_views} views, and has only {', '.join(views)}.")
    return Choice(label, name, tuple(views))


def choose_all(labels: Sequence[str], available: Sequence[str]) -> list[Choice]:
    """Like `choose`, with `paper` expanded to the 15 rows of Table 1, and repeats dropped."""
    expanded = []
    for label in map(str.strip, labels):
        expanded += _table_1(_without_covariates(available)) if label.lower() == PAPER else [label]
    return [choose(label, available) for label in dict.fromkeys(expanded)]


def _without_covariates(views: Sequence[str]) -> list[str]:
    return [view for view in views if view != COVARIATES]


def _table_1(views: list[str]) -> list[str]:
    if len(views) < 2:
        raise InputError("The paper's methods need two views: the image first, then the molecular one.")
    rows = []
    for view, network in zip(views, ("cnn_surv", "fcn_surv"), strict=False):
        rows += [
            f"{name}/{view}" for name in ("lasso_cox", "boostci", "weibull", "logistic", "mtlsa", network)
        ]
    return [*rows, "scca_mtlsa", "deepcorr_deepsurv", "deepcorrsurv"]
