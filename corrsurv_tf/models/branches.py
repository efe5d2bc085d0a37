"""A view's branch of a network: its front, which nothing trains, and its encoder.

A branch holds shapes alone, so every fold of a study has the same one. What is fitted is in the weights.
"""

import dataclasses
from typing import NamedTuple

import keras

from corrsurv_tf.layers.bags import EncodePatches, Pool, Unpad
from corrsurv_tf.layers.members import MemberConv, MemberDense, MemberFlatDense
from corrsurv_tf.layers.pixels import MuteStain
from corrsurv_tf.layers.stain import Reinhard
from corrsurv_tf.layers.tables import HasValues, ScaleTable, Standardise

UNITS = 32
"""The width of every view's embedding."""


class Served(NamedTuple):
    """A branch as it is wired in an exported model."""

    input: keras.KerasTensor
    embedding: keras.KerasTensor
    present: keras.KerasTensor
    owner: keras.KerasTensor | None = None
    rows: keras.KerasTensor | None = None
    """One raw row per patient: a table as it is, or the mean of embeddings."""


def _chain(inputs: keras.KerasTensor, *layers: keras.Layer) -> keras.Model:
    outputs = inputs
    for layer in layers:
        outputs = layer(outputs)
    return keras.Model(inputs, outputs)


def _dense_encoder(width: int, hidden: int, members: int) -> keras.Model:
    return _chain(keras.Input((width,)), MemberDense(hidden, members), MemberDense(UNITS, members))


@dataclasses.dataclass(frozen=True)
class TableBranch:
    name: str
    features: int
    width: int
    knots: int
    hidden: int

    def front(self) -> keras.Model:
        return _chain(keras.Input((self.features,)), ScaleTable(self.width, self.knots))

    def encoder(self, members: int) -> keras.Model:
        return _dense_encoder(self.width, self.hidden, members)

    def serve(self, front: keras.Model, encoder: keras.Model) -> Served:
        table = keras.Input((self.features,), name=self.name)
        return Served(table, encoder(front(table)), HasValues()(table), rows=table)


@dataclasses.dataclass(frozen=True)
class PixelBranch:
    """The paper's CNN, with the sizes of the same authors' DeepConvSurv."""

    name: str
    size: int
    normalise_stain: bool
    precision: str

    def front(self) -> keras.Model:
        stain = [Reinhard()] if self.normalise_stain else []
        return _chain(self._pixels(), *stain, MuteStain())

    def encoder(self, members: int) -> keras.Model:
        return _chain(
            self._pixels(),
            MemberConv(32, 7, 3, members, pool=True, precision=self.precision),
            MemberConv(32, 5, 2, members, pool=False, precision=self.precision),
            MemberConv(32, 3, 2, members, pool=False, precision=self.precision),
            MemberFlatDense(UNITS, members),
        )

    def serve(self, front: keras.Model, encoder: keras.Model) -> Served:
        padded = keras.Input((None,), dtype="string", name=self.name)
        patches, owner, present = Unpad()(padded)
        return Served(padded, EncodePatches(_chain(self._pixels(), front, encoder))(patches), present, owner)

    def _pixels(self) -> keras.KerasTensor:
        return keras.Input((self.size, self.size, 3))


@dataclasses.dataclass(frozen=True)
class EmbeddingBranch:
    """Patch embeddings: the user's own, or those of a `frozen` encoder on patches of `size` pixels."""

    name: str
    width: int
    hidden: int
    frozen: str | None = None
    size: int = 0

    def front(self) -> keras.Model:
        return _chain(keras.Input((self.width,)), Standardise())

    def encoder(self, members: int) -> keras.Model:
        return _dense_encoder(self.width, self.hidden, members)

    def serve(self, front: keras.Model, encoder: keras.Model) -> Served:
        if self.frozen:
            from corrsurv_tf.models.pretrained import load_encoder

            padded = keras.Input((None,), dtype="string", name=self.name)
            patches, owner, present = Unpad()(padded)
            items = EncodePatches(load_encoder(self.frozen, self.size))(patches)
        else:
            padded = keras.Input((None, self.width), name=self.name)
            items, owner, present = Unpad()(padded)
        return Served(padded, encoder(front(items)), present, owner, Pool()([items, owner, present]))


Branch = TableBranch | PixelBranch | EmbeddingBranch
