"""The training loop, and the runner that owns its arrays."""
