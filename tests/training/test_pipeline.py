import h5py
import numpy as np
import pytest
import tensorflow as tf

from corrsurv_tf.cohort.views import EmbeddingFile, EmbeddingView, PatchView
from corrsurv_tf.training import sources
from corrsurv_tf.training.pipeline import Inputs, Pipeline, Plan

COUNTS = [7, 0, 1, 3, 12]


@pytest.mark.parametrize("kept", [0, 10**6], ids=["streamed", "in memory"])
def test_an_epoch_sees_each_patient_once_with_a_fresh_draw_of_their_own_patches(tmp_path, monkeypatch, kept):
    monkeypatch.setattr(sources, "_NUMBERS_KEPT", kept)
    with h5py.File(tmp_path / "all.h5", "w") as opened:
        for patient, count in enumerate(COUNTS):
            opened[str(patient)] = np.column_stack([np.full(count, patient), np.arange(count)])
    files = tuple((EmbeddingFile(tmp_path / "all.h5", str(row), count),) for row, count in enumerate(COUNTS))
    source = sources.EmbeddingSource(EmbeddingView(files, 2))
    inputs = Inputs(np.arange(5.0), np.ones(5, bool), np.ones((5, 1)), {}, {"bag": source})
    plan = Plan(np.ones((5, 1)), batch=3, draws={"bag": 3}, training=True)
    feed = Pipeline(inputs, plan, chunk=2, replicas=1).feed(0, 0)
    seen = set()
    for _ in range(30):
        patients = []
        for _ in range(plan.steps_per_epoch):
            batch = next(feed.batches)
            rows = batch.time.numpy().astype(int)
            items = np.concatenate([next(feed.chunks["bag"]) for _ in range(batch.chunks["bag"])])
            assert (items[:, 0] == rows[batch.owners["bag"]]).all()
            assert len(np.unique(items, axis=0)) == sum(min(COUNTS[row], 3) for row in rows)
            patients += list(rows)
            seen |= set(map(tuple, items))
        assert sorted(patients) == list(range(5))
    assert len(seen) == sum(COUNTS)


def test_augmentation_gives_the_eight_rotations_and_reflections(tmp_path):
    pixels = np.random.default_rng(0).integers(255, size=(4, 4, 3), dtype=np.uint8)
    (tmp_path / "a.png").write_bytes(tf.io.encode_png(pixels).numpy())
    source = sources.PixelSource(PatchView(((tmp_path / "a.png",),), 4), jitter=False)
    found = source.load(tf.zeros(60, tf.int64), tf.reshape(tf.range(120, dtype=tf.int64), [60, 2]))
    expected = {np.rot90(each, turns).tobytes() for each in (pixels, pixels[::-1]) for turns in range(4)}
    assert {each.tobytes() for each in found.numpy()} == expected


def test_the_short_chunk_is_the_one_computed_twice_and_a_cpu_gets_no_huge_one(tmp_path, monkeypatch):
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: [])
    source = sources.PixelSource(PatchView(((tmp_path / "a.png",) * 17,), 1024), jitter=False)
    monkeypatch.setattr(source, "load", lambda items, seeds: items)
    inputs = Inputs(np.ones(1), np.ones(1, bool), np.ones((1, 1)), {}, {"bag": source})
    feed = Pipeline(inputs, Plan(np.ones((1, 1)), backward=True), chunk=100, replicas=1).feed(0, 0)
    chunks = [next(feed.chunks["bag"]).numpy().tolist() for _ in range(3)]
    assert chunks == [[0, 1], list(range(2, 17)), [0, 1]]
