"""Irregular-wave tests: spectra, reflection, run-up and overtopping."""
