"""Simulated teachers: the oracle, its noise models and policies, recorded labels, and plug-ins."""
