"""Drivers and simulated teachers that the tests, benchmarks and scripts share. Not part of the wheel."""
