"""Seeded multi-run experiments: trials and their execution, comparisons, sweeps, and the papers' experiments."""
