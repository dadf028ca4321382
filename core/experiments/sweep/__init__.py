"""Games × agents × teachers × parameters × seeds: see docs/researcher/sweeps.md."""
