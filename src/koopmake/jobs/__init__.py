"""The thin entry points that rules call. Each has `run(task)`, and the runner stores what it returns."""
