"""The accuracy figures in docs/model.md and docs/paper.md. `tools/run accuracy` makes them."""
