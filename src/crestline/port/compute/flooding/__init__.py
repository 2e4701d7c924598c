"""Flood extent and depth at assets, from the forecast level at the gauge."""
