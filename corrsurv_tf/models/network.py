"""The parts that every network method shares: per view a front and an encoder, then one head."""

import dataclasses
import itertools
from collections.abc import Collection, Mapping

import keras
import numpy as np
from keras import ops

from corrsurv_tf.config.views import COVARIATES
from corrsurv_tf.layers.bags import Pool
from corrsurv_tf.layers.members import MemberDense, MemberLayer
from corrsurv_tf.layers.output import MaskAbsent
from corrsurv_tf.models.branches import UNITS, Branch, TableBranch


@dataclasses.dataclass(frozen=True)
class Architecture:
    branches: tuple[Branch, ...]
    members: int
    attention: bool = False
    products: bool = False
    """Also gives the common network the products of two views' units, from which it learns interactions."""

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The views that stage 1 correlates. Covariates are among them only beside a single view."""
        views = [view for view, branch in enumerate(self.branches) if branch.name != COVARIATES]
        return list(itertools.combinations(views if len(views) > 1 else range(len(self.branches)), 2))


class Network:
    """The head is two models, so that its second half can be run again with a view hidden."""

    def __init__(self, architecture: Architecture) -> None:
        self.architecture = architecture
        self.fronts = {branch.name: branch.front() for branch in architecture.branches}
        self.encoders = {
            branch.name: branch.encoder(architecture.members) for branch in architecture.branches
        }
        self.pool = _pool(architecture)
        self.mask = MaskAbsent()
        self.fuse = _fuse(architecture, self.mask)

    @property
    def models(self) -> list[keras.Model]:
        return [*self.fronts.values(), *self.encoders.values(), self.pool, self.fuse]

    @property
    def head_variables(self) -> list[keras.Variable]:
        return self.pool.trainable_variables + self.fuse.trainable_variables

    @property
    def trainable_variables(self) -> list[keras.Variable]:
        return [variable for model in self.models for variable in model.trainable_variables]

    def head(self, embeddings: Mapping, owners: Mapping, present: object) -> tuple:
        """Pooled embeddings [patients, views, members, units], and scores [patients, members, 1]."""
        pooled = self.pool(_in_order(self.encoders, embeddings, owners, present))
        return pooled, self.fuse([pooled, present])

    def initialise(self, seed: int) -> None:
        random = np.random.default_rng(seed)
        for layer in (layer for model in self.models for layer in model.layers):
            if isinstance(layer, MemberLayer):
                layer.initialise(random)
        self.mask.typical.assign(np.zeros(self.mask.typical.shape))

    def get_weights(self) -> list[list[np.ndarray]]:
        return [model.get_weights() for model in self.models]

    def set_weights(self, weights: list[list[np.ndarray]]) -> None:
        for model, values in zip(self.models, weights, strict=True):
            model.set_weights(values)


def _in_order(views: Collection[str], embeddings: Mapping, owners: Mapping, present: object) -> list:
    bags = [owners[name] for name in views if name in owners]
    return [embeddings[name] for name in views] + ([*bags, present] if bags else [])


def _pool(architecture: Architecture) -> keras.Model:
    members, branches = architecture.members, architecture.branches
    present = keras.Input((len(branches),))
    embeddings = {branch.name: keras.Input((members, UNITS)) for branch in branches}
    owners = {
        each.name: keras.Input((), dtype="int32") for each in branches if not isinstance(each, TableBranch)
    }
    pooled = dict(embeddings)
    for name, owner in owners.items():
        inputs = [embeddings[name], owner, present]
        if architecture.attention:  # Ilse et al. 2018. It starts as the mean.
            hidden = ops.tanh(MemberDense(UNITS, members, relu=False)(embeddings[name]))
            inputs.append(MemberDense(1, members, relu=False, gain=0.0)(hidden))
        pooled[name] = Pool()(inputs)
    return keras.Model(
        _in_order(embeddings, embeddings, owners, present), ops.stack(list(pooled.values()), 1)
    )


def _fuse(architecture: Architecture, mask: MaskAbsent) -> keras.Model:
    members, views = architecture.members, len(architecture.branches)
    pooled, present = keras.Input((views, members, UNITS)), keras.Input((views,))
    masked = ops.unstack(mask([pooled, present]), axis=1)
    shared = ops.concatenate(masked, axis=-1)
    if views > 1:
        shared = MemberDense(UNITS, members)(shared)
    if views > 1 and architecture.products:
        factors = [MemberDense(UNITS, members, relu=False)(view) for view in masked]
        shared = ops.concatenate([shared, *(a * b for a, b in itertools.combinations(factors, 2))], axis=-1)
    # Training starts from the model in which everyone has the same risk.
    return keras.Model([pooled, present], MemberDense(1, members, relu=False, gain=0.0)(shared))
