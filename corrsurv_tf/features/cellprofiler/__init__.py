"""Hand-crafted features of H&E patches: CellProfiler's measurements of nuclei and cells, per patient."""

from corrsurv_tf.features.cellprofiler.table import patient_table, resolution

__all__ = ["patient_table", "resolution"]
