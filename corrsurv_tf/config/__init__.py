"""Typed settings, their defaults and their validation. Each field's docstring is its entry in the manual."""
