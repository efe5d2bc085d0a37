"""Survival prediction from pathology slides and molecular profiles."""
