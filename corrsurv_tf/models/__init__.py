"""Keras functional models, built from our layers."""
