"""Whole slides and pathologists' annotations to patches. Nothing here imports TensorFlow."""
