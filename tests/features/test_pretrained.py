import numpy as np
import pytest
import tensorflow as tf

from corrsurv_tf.cohort.views import PatchView
from corrsurv_tf.errors import InputError
from corrsurv_tf.features.pretrained import embed
from corrsurv_tf.models.pretrained import load_encoder
from tests.encoders import write_encoder, write_patches


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    write_encoder(folder)
    return str(folder)


def test_each_path_gets_the_row_that_the_encoder_gives_it(tmp_path, encoder):
    paths = write_patches(tmp_path, [11, 0, 1])
    embeddings = embed(PatchView(paths, 32), encoder)

    assert embeddings.counts.tolist() == [11, 0, 1]
    pixels = np.stack([tf.io.decode_image(path.read_bytes()) for path in paths[0] + paths[2]])
    rows = np.vstack([embeddings.read(patient) for patient in range(3)])
    np.testing.assert_allclose(rows, load_encoder(encoder, 32)(pixels.astype(np.float32)), atol=1e-5)


def test_a_rerun_does_only_what_is_left_wherever_the_patches_lie(tmp_path, encoder, messages):
    paths = write_patches(tmp_path / "first", [2, 3], seed=1)
    paths[1][0].write_bytes(paths[1][0].read_bytes()[:300])
    with pytest.raises(InputError, match=r"1_0\.jpg: is not a whole JPEG"):
        embed(PatchView(paths, 32), encoder)

    for folder in ("second", "third"):
        embed(PatchView(write_patches(tmp_path / folder, [2, 3], seed=1), 32), encoder)

    assert messages == [f"Embedding {count} patches with {encoder}." for count in (5, 3)]


def test_new_weights_in_the_same_folder_give_new_embeddings(tmp_path):
    view, rows = PatchView(write_patches(tmp_path, [1]), 32), []
    for seed in (1, 2):
        write_encoder(tmp_path / "encoder", seed=seed)
        rows.append(embed(view, str(tmp_path / "encoder")).read(0))
    assert not np.allclose(*rows)


def test_a_patch_of_another_size_is_named(tmp_path, encoder):
    with pytest.raises(InputError, match=r"0_0\.jpg: .* 32 x 32"):
        embed(PatchView(write_patches(tmp_path, [1], size=40), 32), encoder)
