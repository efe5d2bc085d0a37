"""Benchmarks beside the peers. Each module has `run() -> Iterator[Row]`; `tools/run benchmark` calls them."""
