"""Patches to numbers: CellProfiler measurements and pretrained encoders, each cached by patch content."""
