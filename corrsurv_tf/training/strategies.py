"""Which devices and machines share a step."""

import contextlib
import functools
import json
import os

import numpy as np
import tensorflow as tf

from corrsurv_tf.errors import InputError

_cluster: tf.distribute.MultiWorkerMirroredStrategy | None = None


def join_cluster() -> bool:
    """Joins the other workers that `TF_CONFIG` or Slurm names, if any, and says whether this is the chief.

    Call it before TensorFlow has run anything. Every later fit in this process then spans the workers.
    """
    global _cluster
    if _cluster is None and (resolver := _resolver()):
        _cluster = tf.distribute.MultiWorkerMirroredStrategy(resolver)
    return _cluster is None or _cluster.extended.should_checkpoint


@functools.cache
def _mirrored(replicas: int) -> tf.distribute.Strategy:
    kind = "GPU" if tf.config.list_physical_devices("GPU") else "CPU"
    if kind == "CPU":
        parts = [tf.config.LogicalDeviceConfiguration()] * replicas
        with contextlib.suppress(RuntimeError):  # TensorFlow has started, and the devices that it has may do
            tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], parts)
    devices = tf.config.list_logical_devices(kind)
    if len(devices) < replicas:
        raise InputError(
            f"training.replicas is {replicas}, and this process has {len(devices)} {kind}s. Lower it."
        )
    return tf.distribute.MirroredStrategy(devices[:replicas])


def strategy_for(replicas: int | None) -> tf.distribute.Strategy:
    if _cluster is not None:
        return _cluster
    replicas = replicas or len(tf.config.list_physical_devices("GPU"))
    return _mirrored(replicas) if replicas > 1 else tf.distribute.get_strategy()


def from_chief(content: bytes) -> bytes:
    """The chief's `content`, on every worker. Workers then need no shared disk to resume together."""
    if _cluster is None:
        return content
    values = _cluster.experimental_distribute_values_from_function(
        lambda replica: tf.constant(
            np.frombuffer(b"\0" + (content if replica.replica_id_in_sync_group == 0 else b""), np.uint8),
            tf.int32,
        )
    )
    return (
        _cluster.gather(values, axis=0)
        .numpy()
        .astype(np.uint8)
        .tobytes()[1 : 1 - _cluster.num_replicas_in_sync]
    )


def _resolver() -> tf.distribute.cluster_resolver.ClusterResolver | None:
    resolvers = tf.distribute.cluster_resolver
    if os.environ.get("TF_CONFIG"):
        try:
            workers = sum(len(hosts) for hosts in json.loads(os.environ["TF_CONFIG"])["cluster"].values())
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError('TF_CONFIG must be JSON with a "cluster" and a "task", or else unset.') from None
        return resolvers.TFConfigClusterResolver() if workers > 1 else None
    tasks = int(os.environ.get("SLURM_STEP_NUM_TASKS", 1))
    if tasks == 1:
        return None
    # TensorFlow's resolver lists a task only if it can give it a GPU, so it is told that there are enough.
    port = int(os.environ.get("CORRSURV_PORT", 8888))
    slurm = resolvers.SlurmClusterResolver(
        None, port, gpus_per_node=tasks, gpus_per_task=1, auto_set_gpu=False
    )
    gpus = {"GPU": len(tf.config.list_physical_devices("GPU"))}
    return resolvers.SimpleClusterResolver(
        slurm.cluster_spec(), "", *slurm.get_task_info(), num_accelerators=gpus
    )
