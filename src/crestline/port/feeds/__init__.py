"""The gauge services: the Environment Agency, NOAA CO-OPS and BODC."""
